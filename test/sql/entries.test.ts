// The random plans could pass by sending nothing. These cannot: each dialect entry must show in SQL that a server ran.
import { DowndraftError } from 'downdraft'
import { sql } from 'kysely'
import { describe, expect } from 'vitest'
import { Refusal } from '../../src/pushdown/sql/dialect.js'
import { evaluate } from '../property/check.js'
import { randomFrom } from '../property/random.js'
import { DIALECTS } from './dialects.js'
import { openEngines } from './open.js'
import { createRandomTables } from './random-tables.js'
import { type Step, singleSteps } from './single-steps.js'
import { isOneStatement, rowsOf } from './tables.js'

/** Without this, a step runs only if it uses an entry that has not reached the server yet. */
const EVERY_STEP = Boolean(process.env.DOWNDRAFT_EVERY_STEP)
const STACKS = Number(process.env.DOWNDRAFT_RUNS ?? 25)
const UNSUITED = ['TYPE_MISMATCH', 'INVALID_VALUE', 'INVALID_ARGUMENT', 'UNSUPPORTED', 'COLUMN_NOT_FOUND', 'OVERFLOW']

/** Makes each entry put its name, as a comment, into the SQL that it writes. Gives the names. */
function markEntries(dialect): string[] {
  const names: string[] = []
  for (const table of ['forms', 'aggregates', 'windows']) {
    for (const [fn, families] of Object.entries(dialect[table] ?? {})) {
      const present = Object.entries(families ?? {}).filter(([, form]) => form)
      const marked = present.map(([family, form]) => {
        const name = `${table}.${fn}.${family}`
        names.push(name)
        function write(...args) {
          const written = form.write(...args)
          return written instanceof Refusal ? written : sql`/*@${sql.raw(name)}*/${written}`
        }
        return [family, { ...form, write }]
      })
      dialect[table][fn] = Object.fromEntries(marked)
    }
  }
  return names
}

const marksIn = (text: string) => Array.from(text.matchAll(/\/\*@(\S+?)\*\//g), ([, name]) => name)

const asFailure = (error) => {
  if (error instanceof DowndraftError) return error
  throw error
}

/** Sums may differ in their last digits, and either zero may stand for both. */
const roughRows = (frame) =>
  rowsOf(frame).map((row) =>
    row.map((cell) =>
      typeof cell === 'number' && !Number.isSafeInteger(cell) ? Number(cell.toPrecision(10)) : cell === 0 ? 0 : cell,
    ),
  )

describe.each(await openEngines())('$name', async ({ name, db, test }) => {
  const tables = db ? await createRandomTables(db, name) : []
  const unsent = new Set(markEntries(db?.dialect ?? DIALECTS[name]))
  const exact: Step[] = []
  const frameOf = (table: string, code: string) =>
    evaluate(`frame.${code}`, { frame: db.table(`${name}_${table}`), other: db.table(`${name}_dense`) })

  /** Nothing, for a step that does not suit its column. */
  async function explained(code: string) {
    try {
      return await frameOf('plain', code).explain()
    } catch (error) {
      if (!UNSUITED.includes(error.code)) throw new Error(code, { cause: error })
    }
  }

  /** Runs a plan pushed and local. Gives the pushed run, if it has a result, and adds any difference to `faults`. */
  async function compare(table: string, code: string, faults: string[]) {
    const frame = frameOf(table, code)
    const pushed = await frame.profile().catch(asFailure)
    const local = await frame.collect({ pushdown: false }).catch(asFailure)
    const fault = (text: string) => void faults.push(`${table}.${code}: ${text}`)
    if (pushed instanceof Error) {
      const expected = local instanceof Error && ['OVERFLOW', 'INVALID_VALUE'].includes(pushed.code)
      return expected || db.excuses(pushed) ? undefined : fault(`${pushed.code}: ${pushed.message}`)
    }
    if (local instanceof Error) return code.includes('\n') ? pushed : fault(`fails only locally: ${local.message}`)
    const [ours, theirs] = [roughRows(pushed.frame), roughRows(local)].map((rows) => rows.map(String))
    const row = ours.findIndex((text, i) => text !== theirs[i])
    if (ours.length !== theirs.length) fault(`${ours.length} rows for ${theirs.length}`)
    else if (row >= 0) fault(`${ours[row]} for ${theirs[row]}`)
    return pushed
  }

  test('every entry reaches the server, and gives the local answer', async () => {
    const faults: string[] = []
    for (const step of singleSteps(tables[0].columns)) {
      if (step.role !== 'key' && !EVERY_STEP && unsent.size === 0) continue
      const plan = await explained(step.code)
      if (!plan) continue
      if (step.role !== 'key' && !marksIn(plan).some((entry) => EVERY_STEP || unsent.has(entry))) continue

      const profile = await compare('plain', step.code, faults)
      // Extreme values cancel in a float sum, in an order that is the server's to choose.
      const extreme = /sum|mean|var|std|co[rv]|prod|median|quantile/i.test(step.code)
        ? undefined
        : await compare('wild', step.code, faults)
      for (const run of [profile, extreme]) {
        for (const entry of marksIn(String(run?.scans.map(({ query }) => query)))) unsent.delete(entry)
      }
      if (profile && isOneStatement(profile)) exact.push(step)
    }
    expect(faults.length, `\n${faults.join('\n')}\n`).toBe(0)
    expect([...unsent].join(' '), 'No plan in single-steps.ts sent these').toBe('')
  })

  test('a plan made of steps that each go down is one statement', async () => {
    const random = randomFrom(Number(process.env.DOWNDRAFT_SEED ?? 1))
    const termsOf = (role: Step['role']) => exact.filter((step) => step.role === role).map(({ term }) => term)
    const keys = termsOf('key').filter((key, _, all) => all.filter((other) => other === key).length === 3)
    const pick = (role: Step['role']) => random.pick(termsOf(role).filter(Boolean))
    let names = 0
    const fresh = () => `'y${++names}'`
    const steps = [
      () => `withColumns(${pick('scalar')}.alias(${fresh()}))`,
      () => `withColumns(${pick('window')}.alias(${fresh()}))`,
      () => `filter(${pick('scalar')}.isNotNull())`,
      () => `sort([${random.pick(keys)}, 'id']).head(50)`,
      (key = random.pick(keys)) =>
        `join(other.select(${key}), { on: ${key}, how: '${random.pick(['semi', 'anti'])}' })`,
      (key = random.pick(keys)) =>
        `join(other.groupBy(${key}).agg(len().alias(${fresh()})), { on: ${key}, how: 'left' })`,
    ]
    const faults: string[] = []
    for (let run = 0; run < STACKS; run++) {
      const stack = random.times(2, 4, () => random.pick(steps)())
      if (random.chance(0.5)) stack.push(`groupBy(${random.pick(keys)}).agg(${pick('aggregate')}.alias('total'))`)
      const code = stack.join('\n  .')
      const profile = await compare('plain', code, faults)
      if (profile && !isOneStatement(profile)) faults.push(`plain.${code}: not one statement\n${profile}`)
    }
    expect(faults.length, `\n${faults.join('\n')}\n`).toBe(0)
  })
})
