import type { Allocator } from '../../core/allocator.js'
import { isValid } from '../../core/bitmap.js'
import type { FixedColumn } from '../../core/column.js'
import { ascending, invert, sortRows } from '../sort/order.js'
import type { Frames } from './frames.js'

/** A set of small numbers with a cursor. Each level of bits marks the words below it that are not empty. */
class OrderedSet {
  readonly #levels: Int32Array[] = []
  #cursor = 0
  /** How many members lie before the cursor. */
  #below = 0

  constructor(size: number) {
    for (let bits = size + 1; this.#levels.length === 0 || bits > 1; bits = (bits + 31) >>> 5) {
      this.#levels.push(new Int32Array((bits >>> 5) + 1))
    }
  }

  /** Adds a number that is absent, or removes one that is there. */
  toggle(member: number): void {
    if (member < this.#cursor) this.#below += (this.#levels[0]![member >>> 5]! >>> member) & 1 ? -1 : 1
    for (let level = 0, bit = member; level < this.#levels.length; level++, bit >>>= 5) {
      const words = this.#levels[level]!
      const old = words[bit >>> 5]!
      words[bit >>> 5] = old ^ (1 << bit)
      if (old !== 0 && words[bit >>> 5] !== 0) return
    }
  }

  /** The member with `index` members before it. Quick where that is near the last one asked for. */
  at(index: number): number {
    for (; this.#below > index; this.#below--) this.#cursor = this.#before(0, this.#cursor)
    for (; this.#below < index; this.#below++) this.#cursor = this.#from(0, this.#cursor) + 1
    return this.#from(0, this.#cursor)
  }

  #from(level: number, bit: number): number {
    const words = this.#levels[level]!
    const near = words[bit >>> 5]! & (-1 << bit)
    const at = near === 0 ? this.#from(level + 1, (bit >>> 5) + 1) : bit >>> 5
    const word = near || words[at]!
    return at * 32 + 31 - Math.clz32(word & -word)
  }

  #before(level: number, bit: number): number {
    const words = this.#levels[level]!
    const near = words[bit >>> 5]! & ~(-1 << bit)
    const at = near === 0 ? this.#before(level + 1, bit >>> 5) : bit >>> 5
    return at * 32 + 31 - Math.clz32(near || words[at]!)
  }
}

/** The median of each frame of a float64 column. The values are sorted once, and a frame is a set of their places. */
export function frameMedians(column: FixedColumn, frames: Frames, counts: Int32Array, memory: Allocator): Float64Array {
  const { validity, length } = column
  const values = column.values as Float64Array
  const sorted = sortRows([ascending(column)], length, length, memory)
  const places = invert(sorted, 0, memory)
  const frame = new OrderedSet(length)
  const toggle = (row: number) => isValid(validity, row) && frame.toggle(places[row]!)
  const medians = memory.allocate(Float64Array, length)
  for (let row = 0, from = 0, to = 0; row < length; row++) {
    const count = counts[row]!
    if (count === 0) continue
    while (to < frames.ends[row]!) toggle(to++)
    while (from < frames.starts[row]!) toggle(from++)
    while (from > frames.starts[row]!) toggle(--from)
    const low = values[sorted[frame.at((count - 1) >> 1)]!]!
    const high = count & 1 ? low : values[sorted[frame.at(count >> 1)]!]!
    medians[row] = low === high ? low : low / 2 + high / 2
  }
  return medians
}
