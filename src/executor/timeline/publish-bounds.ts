import { heap } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import type { Column } from '../../core/column.js'
import { scalarAt } from '../../core/column-scalars.js'
import { type Expr, FALSE } from '../../core/expr.js'
import type { AsofJoin, IntervalJoin } from '../../core/plan.js'
import { compareScalars } from '../../core/scalar.js'
import { endTests, mergeSpans, type Point, type Span, spanTests, withinReach } from '../../core/spans.js'
import { publishDistinct, publishSpilled } from '../join/publish-keys.js'
import type { Run } from '../pipeline/run.js'
import { readInTurn } from '../spill/read.js'
import type { Store } from '../spill/store.js'
import { atOrBefore, type Points, pointsOf } from './points.js'

/** The rows of the side that ran first, and where its keys and points are among their columns. */
export interface HeldSide {
  readonly store: Store
  readonly keys: readonly number[]
  readonly points: readonly number[]
}

type Tests = (key: Expr) => Expr[]

/** More intervals than this go as the one range around them all. */
const MAX_MERGED_INTERVALS = 16_384

function* columnsAt({ store }: HeldSide, position: number, run: Run): Generator<Column> {
  for (const { columns } of store.batches) yield columns[position]!
  const pieces = store.pieces.map((piece) => ({ ...piece, columns: [piece.columns[position]!] }))
  for (const { columns } of readInTurn(pieces, run.budget)) yield columns[0]!
}

/** Tells the scans on the other side of a join which keys and points can match this side's rows. False if none can. */
export async function publishBounds(node: AsofJoin | IntervalJoin, side: HeldSide, run: Run): Promise<boolean> {
  for (const [i, key] of node.keys.entries()) {
    if (key.slot === undefined) continue
    if (side.store.hasSpilled) await publishSpilled(key, side.store.pieces, side.keys[i]!, run)
    else await publishDistinct(key, [...columnsAt(side, side.keys[i]!, run)], run)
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
  const span = await extentOf(columnsAt(side, side.points[0]!, run), run)
  if (span === undefined) return undefined
  if (node.kind === 'asofJoin') return [within([withinReach(span, node)])]
  return [within([{ low: undefined, high: span.high }]), (end) => endTests(end, span.low, type)]
}

async function intervalsIn(side: HeldSide, run: Run): Promise<Span[]> {
  const pointsAt = (which: number) => columnsAt(side, side.points[which]!, run)
  if (side.store.rows > MAX_MERGED_INTERVALS) {
    const first = await extentOf(pointsAt(0), run)
    let isOpen = false
    for (const column of pointsAt(1)) isOpen ||= hasNull(column)
    const last = isOpen ? undefined : await extentOf(pointsAt(1), run)
    return first ? [{ low: first.low, high: last?.high }] : []
  }
  const [starts, ends] = [[...pointsAt(0)], [...pointsAt(1)]]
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
async function extentOf(columns: Iterable<Column>, run: Run): Promise<Span | undefined> {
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
