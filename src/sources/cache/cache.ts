import type { Batch, Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { cancellation, DowndraftError, fail, throwIfCancelled } from '../../core/errors.js'
import { formatScalar } from '../../core/scalar-text.js'
import type { RunOptions, ScanContext, Table, TableResolver } from '../../core/source.js'
import { type NamedType, sameType } from '../../core/types.js'
import { compactColumn } from '../compact.js'
import { findRepeat, sameKeys } from './keys.js'

/** The query that a cache stands for. */
export interface Upstream {
  /** Its columns. It fails where one of the key is not among them. */
  describe(options: RunOptions): Promise<readonly NamedType[]>
  /** Runs it for these columns, sorted by the key. */
  fetch(names: readonly string[], options: RunOptions): Promise<Fetched>
}

export interface Fetched {
  readonly columns: readonly NamedType[]
  readonly batches: readonly Batch[]
}

/** Columns by name, all in the order of the key's columns, which are among them. */
type Held = ReadonlyMap<string, Column>

/** Keeps each column of a query from the first time that it is read, for as long as the resolver lives. */
export function cacheResolver(upstream: Upstream, key: readonly string[]): TableResolver {
  const cache = new ColumnCache(upstream, key)
  return (options) => cache.resolve(options)
}

class ColumnCache {
  private columns: readonly NamedType[] | undefined
  private held: Held = new Map()
  /** Settles when the run that is now asking the source is done. Never rejects. */
  private busy: Promise<unknown> | undefined

  constructor(
    private readonly upstream: Upstream,
    private readonly key: readonly string[],
  ) {}

  async resolve(options: RunOptions): Promise<Table> {
    const columns = await this.once(
      () => this.columns,
      async () => {
        this.columns = await this.upstream.describe(options)
        return this.columns
      },
      options.signal,
    )
    const read = (names: readonly string[], context: ScanContext) => this.read(columns, names, context)
    return {
      name: `cache by ${this.key.join(', ')}`,
      columns,
      ordered: true,
      estimatedRows: this.held.get(this.key[0]!)?.length,
      grade: () => ({ match: 'unsupported', reason: 'the cache holds whole columns' }),
      async *scan({ fields }, context) {
        const batch = await read(
          fields.map((field) => field.name),
          context,
        )
        if (batch.length > 0) yield batch
      },
    }
  }

  private async read(columns: readonly NamedType[], names: readonly string[], context: ScanContext): Promise<Batch> {
    const needed = [...new Set([...this.key, ...names])]
    const held = await this.once(
      () => (this.columns === columns && needed.every((name) => this.held.has(name)) ? this.held : undefined),
      () => this.fill(columns, needed, context),
      context.signal,
    )
    return { length: held.get(this.key[0]!)!.length, columns: names.map((name) => held.get(name)!) }
  }

  /** One run at a time asks the source. The others wait and look again, so they do not share its failure or its signal. */
  private async once<Value>(
    known: () => Value | undefined,
    ask: () => Promise<Value>,
    signal: AbortSignal | undefined,
  ): Promise<Value> {
    for (;;) {
      throwIfCancelled(signal)
      const value = known()
      if (value !== undefined) return value
      if (!this.busy) break
      await unlessCancelled(this.busy, signal)
    }
    const asked = ask()
    const release = () => {
      this.busy = undefined
    }
    this.busy = asked.then(release, release)
    return asked
  }

  private async fill(columns: readonly NamedType[], needed: readonly string[], options: RunOptions): Promise<Held> {
    if (this.columns !== columns) throw columnsChanged()
    const wanted = needed.filter((name) => this.key.includes(name) || !this.held.has(name))
    const fresh = await this.fetch(columns, wanted, options)
    if (this.held.size > 0 && sameKeys(this.keyOf(this.held), this.keyOf(fresh))) {
      this.held = new Map([...fresh, ...this.held])
    } else {
      // The source has other rows now, so nothing held lines up with them.
      this.held = wanted.length === needed.length ? fresh : await this.fetch(columns, needed, options)
    }
    return this.held
  }

  private async fetch(columns: readonly NamedType[], names: readonly string[], options: RunOptions): Promise<Held> {
    const fetched = await this.upstream.fetch(names, options)
    const promised = new Map(columns.map(({ name, type }) => [name, type]))
    if (fetched.columns.some(({ name, type }) => !sameType(type, promised.get(name)!))) {
      this.columns = undefined
      this.held = new Map()
      throw columnsChanged()
    }
    const partsOf = (position: number) => fetched.batches.map((batch) => batch.columns[position]!)
    const fresh = new Map(fetched.columns.map(({ name, type }, i) => [name, compactColumn(type, partsOf(i))]))
    this.checkUnique(this.keyOf(fresh))
    return fresh
  }

  private keyOf(held: Held): Column[] {
    return this.key.map((name) => held.get(name)!)
  }

  private checkUnique(keys: readonly Column[]): void {
    const row = findRepeat(keys)
    if (row === undefined) return
    const values = keys.map((column, i) => `${this.key[i]} = ${formatScalar(scalarAt(column, row), column.type)}`)
    fail(
      'INVALID_VALUE',
      `The orderBy of a cache must be unique, but several rows have ${values.join(', ')}. Add a column that tells them apart.`,
    )
  }
}

function columnsChanged(): DowndraftError {
  return new DowndraftError(
    'The column types of a cached query changed, so its cache was emptied. Run the query again.',
    {
      code: 'SOURCE_FAILED',
      retryable: true,
    },
  )
}

function unlessCancelled(wait: Promise<unknown>, signal: AbortSignal | undefined): Promise<unknown> {
  if (!signal) return wait
  return new Promise((resolve, reject) => {
    const cancel = () => reject(cancellation(signal))
    signal.addEventListener('abort', cancel, { once: true })
    wait.then(resolve).finally(() => signal.removeEventListener('abort', cancel))
  })
}
