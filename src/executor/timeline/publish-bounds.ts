import { heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import type { Batch, Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { type Expr, FALSE } from '../../core/expr.js'
import type { AsofJoin, IntervalJoin } from '../../core/plan.js'
import { compareScalars } from '../../core/scalar.js'
import { endTests, mergeSpans, type Point, type Span, spanTests, withinReach } from '../../core/spans.js'
import { publishDistinct } from '../join/publish-keys.js'
import { rowsIn } from '../pipeline/flow.js'
import type { Run } from '../pipeline/run.js'
import { atOrBefore, type Points, pointsOf } from './points.js'

/** The rows of the side that ran first, and where its keys and points are among their columns. */
export interface HeldSide {
  readonly batches: readonly Batch[]
  readonly keys: readonly number[]
  readonly points: readonly number[]
}

type Tests = (key: Expr) => Expr[]

/** More intervals than this go as the one range around them all. */
const MAX_MERGED_INTERVALS = 16_384

const columnsAt = ({ batches }: HeldSide, position: number): Column[] =>
  batches.map(({ columns }) => columns[position]!)

/** Tells the scans on the other side of a join which keys and points can match this side's rows. False if none can. */
export async function publishBounds(node: AsofJoin | IntervalJoin, side: HeldSide, run: Run): Promise<boolean> {
  for (const [i, key] of node.keys.entries()) {
    if (key.slot !== undefined) await publishDistinct(key, columnsAt(side, side.keys[i]!), run)
  }
  if (node.pointSlots === undefined) return true
  const tests = await pointTests(node, side, run)
  for (const [i, slot] of node.pointSlots.entries()) run.joinKeys.publishTests(slot, tests?.[i] ?? (() => [FALSE]))
  return tests !== undefined
}

async function pointTests(node: AsofJoin | IntervalJoin, side: HeldSide, run: Run): Promise<Tests[] | undefined> {
  const { type } = node.on
  const within = (spans: readonly Span[]) => (key: Expr) => spanTests(key, spans, type)
  if (!node.leftFirst) {
    const spans = await intervalsIn(side, run)
    return spans.length === 0 ? undefined : [within(spans)]
  }
  const span = await extentOf(columnsAt(side, side.points[0]!), run)
  if (span === undefined) return undefined
  if (node.kind === 'asofJoin') return [within([withinReach(span, node)])]
  return [within([{ low: undefined, high: span.high }]), (end) => endTests(end, span.low, type)]
}

async function intervalsIn(side: HeldSide, run: Run): Promise<Span[]> {
  const [starts, ends] = [columnsAt(side, side.points[0]!), columnsAt(side, side.points[1]!)]
  if (rowsIn(side.batches) > MAX_MERGED_INTERVALS) {
    const first = await extentOf(starts, run)
    const last = ends.some(hasNull) ? undefined : await extentOf(ends, run)
    return first ? [{ low: first.low, high: last?.high }] : []
  }
  const spans: Span[] = []
  for (const [i, column] of starts.entries()) {
    for (let row = 0; row < column.length; row++) {
      const low = scalarAt(column, row) as Point | null
      if (low !== null) spans.push({ low, high: (scalarAt(ends[i]!, row) as Point | null) ?? undefined })
    }
  }
  return mergeSpans(spans)
}

function hasNull({ validity, length }: Column): boolean {
  for (let row = 0; validity !== undefined && row < length; row++) if (!isValid(validity, row)) return true
  return false
}

/** From the least to the greatest point, unless all are null. */
async function extentOf(columns: readonly Column[], run: Run): Promise<Span | undefined> {
  const found: Point[] = []
  for (const column of columns) {
    for (const row of extremeRows(pointsOf(column, heap), column.validity)) found.push(scalarAt(column, row) as Point)
    await run.breathe()
  }
  found.sort(compareScalars)
  return found.length === 0 ? undefined : { low: found[0], high: found.at(-1) }
}

function extremeRows(points: Points, validity: Uint8Array | undefined): number[] {
  let least = -1
  let greatest = -1
  for (let row = 0; row < points.coarse.length; row++) {
    if (!isValid(validity, row)) continue
    if (least < 0 || atOrBefore(points, row, points, least)) least = row
    if (greatest < 0 || atOrBefore(points, greatest, points, row)) greatest = row
  }
  return least < 0 ? [] : [least, greatest]
}
