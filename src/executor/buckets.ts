import type { Allocator } from '../core/allocator.js'
import { eachRow, increase, item, load, routines, set, store } from './routine.js'
import { Arena } from './scratch.js'

/** The rows of bucket `b` are `rows[starts[b]]` up to `rows[starts[b + 1]]`, in ascending order. */
export interface Buckets {
  readonly starts: Int32Array
  readonly rows: Int32Array
}

// One loop in each function, since V8 compiles a long loop before it has seen the code that follows.
export function tally(buckets: Int32Array, starts: Int32Array): void {
  for (let row = 0; row < buckets.length; row++) starts[buckets[row]! + 2]!++
}

function accumulate(starts: Int32Array): void {
  for (let bucket = 2; bucket < starts.length; bucket++) starts[bucket]! += starts[bucket - 1]!
}

function place(buckets: Int32Array, starts: Int32Array, rows: Int32Array): void {
  for (let row = 0; row < buckets.length; row++) rows[starts[buckets[row]! + 1]!++] = row
}

const BUMP = '(i32.store %slot (i32.add (local.tee $at (i32.load %slot)) #1))'

/** The three loops above, for scratch memory. */
const bucketing = routines(() => ({
  params: 'length buckets count starts out',
  locals: 'rows slot at total',
  body: `${set('rows', '%length')} ${increase('starts', '#8')}
    ${eachRow(`${set('slot', item('%starts', load('%buckets')))} ${BUMP}`)}
    ${set('rows', '%count')}
    ${eachRow(`${increase('total', load('%starts'))} ${store('%starts', '%row', '%total')}`)}
    ${set('rows', '%length')} ${increase('starts', '#-4')}
    ${eachRow(`${set('slot', item('%starts', load('%buckets')))} ${BUMP} ${store('%out', '%at', '%row')}`)}`,
}))

/** A counting sort of rows by their bucket, a number below `count`. */
export function bucketRows(buckets: Int32Array, count: number, memory: Allocator): Buckets {
  // Counted two places on, so that placing the rows moves each start into its own place.
  const starts = memory.allocate(Int32Array, count + 2).fill(0)
  const rows = memory.allocate(Int32Array, buckets.length)
  if (memory instanceof Arena) {
    bucketing()(buckets.length, memory.addressOf(buckets), count, starts.byteOffset, rows.byteOffset)
  } else {
    tally(buckets, starts)
    accumulate(starts)
    place(buckets, starts, rows)
  }
  return { starts: starts.subarray(0, count + 1), rows }
}
