import type { Allocator } from '../../core/allocator.js'
import { clearBit, countBits, isValid, newBitmap } from '../../core/bitmap.js'
import { type FixedColumn, fixedColumn } from '../../core/column.js'
import type { RowFrame } from '../../core/window-functions.js'

interface Slide {
  readonly values: Float64Array
  readonly validity: Uint8Array | undefined
  readonly before: number
  readonly after: number
  readonly needed: number
  readonly averaged: boolean
  readonly toPivot: Float64Array
  readonly results: Float64Array
  readonly known: Uint8Array
}

/** Stores the sum from each row on to `end`, at the row's distance from there. */
function sumBackward({ values, validity, toPivot }: Slide, start: number, end: number): void {
  for (let row = end - 1, sum = 0; row >= start; row--) {
    if (isValid(validity, row)) sum += values[row]!
    toPivot[end - row] = sum
  }
}

/** Slides a full frame without nulls over the rows up to `to`, a frame's width at a time. */
function slideFull({ values, before, after, averaged, toPivot, results }: Slide, from: number, to: number): void {
  const width = before + after + 1
  const divisor = averaged ? width : 1
  for (let row = from; row < to; ) {
    const end = row + after + 1
    let sum = 0
    for (let back = 1; back <= width; back++) toPivot[back] = sum += values[end - back]!
    results[row++] = sum / divisor
    sum = 0
    for (let back = width - 1; back >= 0 && row < to; back--, row++) {
      sum += values[row + after]!
      results[row] = (toPivot[back]! + sum) / divisor
    }
  }
}

function slidePartition(slide: Slide, first: number, last: number): void {
  const { validity, before, after, needed } = slide
  const width = before + after + 1
  if (validity !== undefined || needed > width || last - first < width * 4) {
    slideOver(slide, first, last, first, last)
    return
  }
  slideOver(slide, first, first + width, first, first + before)
  slideFull(slide, first + before, last - after)
  slideOver(slide, last - width, last, last - after, last)
}

/** Gives the results from `from` up to `to`, whose frames lie between `first` and `last`. */
function slideOver(slide: Slide, first: number, last: number, from: number, to: number): void {
  const { values, validity, before, after, needed, averaged, toPivot, results, known } = slide
  let pivot = first
  let fromPivot = 0
  let count = 0
  let start = first
  let end = first
  for (let row = (first - Math.min(after, last - first)) | 0; row < to; row++) {
    if (end < last) {
      if (isValid(validity, end)) {
        fromPivot += values[end]!
        count++
      }
      end++
    }
    if (row < first) continue
    if (row - start > before && isValid(validity, start++)) count--
    if (start > pivot) {
      sumBackward(slide, start, end)
      pivot = end
      fromPivot = 0
    }
    if (row < from) continue
    const sum = toPivot[pivot - start]! + fromPivot
    results[row] = averaged ? sum / count : sum
    if (count < needed) clearBit(known, row)
  }
}

/** As `frameSums`, for frames of a fixed number of rows, which need not be listed. Gives means where `averaged`. */
export function rowSums(
  { type, length, values, validity }: FixedColumn,
  partitions: Int32Array,
  frame: RowFrame,
  averaged: boolean,
  memory: Allocator,
): FixedColumn {
  const bounded = (rows: number) => Math.min(rows, length + 1) | 0
  const slide = {
    values: values as Float64Array,
    validity,
    before: bounded(frame.before),
    after: bounded(frame.after),
    needed: bounded(Math.max(frame.minSamples, Number(averaged))),
    averaged,
    toPivot: memory.allocate(Float64Array, bounded(frame.before + frame.after) + 2).fill(0, 0, 1),
    results: memory.allocate(Float64Array, length),
    known: newBitmap(length, true, memory),
  }
  for (let i = 1; i < partitions.length; i++) slidePartition(slide, partitions[i - 1]!, partitions[i]!)
  return fixedColumn(type, slide.results, countBits(slide.known, length) < length ? slide.known : undefined)
}
