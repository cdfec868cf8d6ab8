import { DowndraftError, fail } from '../../core/errors.js'
import type { Plan } from '../../core/plan.js'
import type { Identity, RunOptions, Table, TableResolver } from '../../core/source.js'
import { fingerprintOf, hashOf } from './fingerprint.js'
import { Shelf } from './shelf.js'
import type { CacheStore } from './store.js'

type Shape = Pick<Table, 'name' | 'columns' | 'ordered'>
type Bind = (resolve: (resolver: TableResolver, run: RunOptions) => Promise<Table>) => Promise<Plan>

/** A query's plan, which may be one that cannot run, with its fingerprint. */
export interface Identified {
  readonly plan: Plan
  readonly id: string
  /** When its sources gave their columns. */
  readonly time: number
}

export const isAboutColumns = (error: unknown): boolean =>
  error instanceof DowndraftError && ['COLUMN_NOT_FOUND', 'TYPE_MISMATCH'].includes(error.code)

/** Binds a query with the columns that its databases gave after `since`, if any, so that a warm read asks them nothing. */
export async function identify(
  bind: Bind,
  store: CacheStore,
  key: string | undefined,
  since: number,
): Promise<Identified> {
  const shelfOf = (identity: () => Identity) => new Shelf(store, hashOf(identity().facts, key))

  async function attempt(recalls: boolean): Promise<Identified | undefined> {
    const time = Date.now()
    const asked: [Shelf, Shape][] = []
    let isRecalled = false
    const plan = await bind(async (resolver, run) => {
      const { identity } = resolver
      if (!identity) return resolver(run)
      const shape = recalls ? await shelfOf(identity).note<Shape>('shape') : undefined
      if (shape) {
        isRecalled = true
        const refuse = () => fail('INTERNAL', `${shape.name} was read although only its columns are known.`)
        return { ...shape, estimatedRows: undefined, identity, grade: refuse, scan: refuse }
      }
      const table = await resolver(run)
      asked.push([shelfOf(identity), { name: table.name, columns: table.columns, ordered: table.ordered }])
      return table
    })
    const shelf = new Shelf(store, fingerprintOf(plan, key))
    if (isRecalled) {
      // A query that is new to the store must see its sources as they are now.
      const bound = await shelf.note<number>('bound')
      return bound !== undefined && bound > since && asked.length === 0
        ? { plan, id: shelf.id, time: bound }
        : undefined
    }
    for (const [source, shape] of asked) await source.putNote('shape', shape)
    if (asked.length > 0) await shelf.putNote('bound', time)
    return { plan, id: shelf.id, time }
  }

  // The query may rely on a change to its sources' columns.
  const recalled = await attempt(since < Infinity).catch((error) =>
    isAboutColumns(error) ? undefined : Promise.reject(error),
  )
  return recalled ?? (await attempt(false))!
}
