import { byteSizeOf, type Column } from '../../core/column.js'
import { concatColumns } from '../../core/concat.js'
import { rowNumbers } from '../../core/take.js'
import type { DataType } from '../../core/types.js'
import { gather } from '../gather.js'
import { batchOf } from '../morsel.js'
import { eachRow, increase, load, routines } from '../routine.js'
import type { Arena } from '../scratch.js'
import type { Keeper } from './keeper.js'
import { Picker } from './picker.js'

/** Lists the rows that bring group `next`, the one after it, and so on. Gives the next group then, or -1 at a gap. */
const listingNewGroups = routines(() => ({
  params: 'rows groups next out',
  locals: 'group isNew skips',
  body: `${eachRow(`(local.set $group ${load('%groups')})
      (local.set $skips (i32.or %skips (i32.gt_s %group %next)))
      (local.set $isNew (i32.eq %group %next))
      (i32.store %out %row) ${increase('out', '(i32.shl %isNew #2)')} ${increase('next', '%isNew')}`)}
    (return (select #-1 %next %skips))`,
}))

/** Each group's first value. While groups turn up in the order of their numbers, the values need only be appended. */
export class FirstValues implements Keeper {
  readonly #type: DataType
  #parts: Column[] = []
  #count = 0
  #bytes = 0
  #picker: Picker | undefined

  constructor(type: DataType) {
    this.#type = type
  }

  get bytes(): number {
    return this.#picker?.bytes ?? this.#bytes
  }

  update(args: readonly Column[], groups: Int32Array, groupCount: number, arena: Arena): void {
    if (this.#picker !== undefined || !this.#append(args, groups, groupCount, arena)) {
      this.#inAnyOrder().update(args, groups, groupCount)
    }
  }

  finish(groupCount: number): Column {
    const isWhole = this.#picker === undefined && this.#count === groupCount
    return isWhole ? concatColumns(this.#type, this.#parts) : this.#inAnyOrder().finish(groupCount)
  }

  #append(args: readonly Column[], groups: Int32Array, groupCount: number, arena: Arena): boolean {
    if (this.#count === groupCount) return true
    const rows = arena.allocate(Int32Array, groups.length)
    const next = listingNewGroups()(groups.length, arena.addressOf(groups), this.#count, rows.byteOffset)
    if (next <= this.#count) return next >= 0
    const part = concatColumns(this.#type, gather(batchOf(args), rows.subarray(0, next - this.#count), arena).columns)
    this.#parts.push(part)
    this.#bytes += byteSizeOf(part)
    this.#count = next
    return true
  }

  #inAnyOrder(): Picker {
    if (this.#picker === undefined) {
      this.#picker = new Picker('first', this.#type)
      this.#picker.update([concatColumns(this.#type, this.#parts)], rowNumbers(this.#count), this.#count)
      this.#parts = []
    }
    return this.#picker
  }
}
