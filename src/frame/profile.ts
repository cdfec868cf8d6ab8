import { inspect } from 'node:util'
import type { Plan } from '../core/plan.js'
import type { RunStats } from '../executor/stats.js'
import { explainPlan } from '../pushdown/explain/index.js'
import type { DataFrame } from './data-frame.js'
import type { UntypedRow } from './types/values.js'

/** What one source delivered. */
export interface ScanProfile {
  readonly source: string
  /** The text that was sent, with any join keys found at run time. */
  readonly query?: string
  readonly rows: number
  readonly bytes: number
  readonly ms: number
  /** How many of a file source's files were opened. */
  readonly files?: { readonly read: number; readonly total: number }
}

/** What one local step gave, and the time spent in it. Steps that were fused count as the topmost of them. */
export interface OperatorProfile {
  readonly operator: string
  readonly rows: number
  readonly ms: number
}

/** A query's result and what it took. It prints as an annotated plan. */
export class Profile<Row = UntypedRow> {
  /** The result. */
  readonly frame: DataFrame<Row>
  /** The scans that ran, in the order in which they were opened. */
  readonly scans: readonly ScanProfile[]
  /** The local steps that ran. */
  readonly operators: readonly OperatorProfile[]
  readonly #text: string

  /** @internal */
  constructor(frame: DataFrame<Row>, plan: Plan, stats: RunStats) {
    this.frame = frame
    this.scans = [...stats.scans].map(([scan, { query, rows, bytes, ms, files }]) => ({
      source: scan.table.name,
      ...(query !== undefined && { query }),
      rows,
      bytes,
      ms,
      ...(files && { files }),
    }))
    this.operators = [...stats.nodes]
      .filter(([node]) => node.kind !== 'scan')
      .map(([node, { rows, ms }]) => ({ operator: node.kind, rows, ms }))
    this.#text = explainPlan(plan, stats)
  }

  /** The plan with the rows, bytes and time of each step. */
  toString(): string {
    return this.#text
  }

  [inspect.custom](): string {
    return this.#text
  }
}
