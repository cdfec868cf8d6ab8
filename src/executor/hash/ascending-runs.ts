import { eachRow, increase, item, routines, store } from '../routine.js'
import type { Arena } from '../scratch.js'
import type { KeyWords } from './key-words.js'

/** Gives the new count, or -1 if a key is below the one before it. `last` holds the key before the first row. */
const numberingRuns = routines((width: number) => {
  const keyAt = (address: string) => `(${width === 1 ? 'i64.load32_s' : 'i64.load'} ${address})`
  return {
    params: 'rows words last groups firstRows count',
    locals: 'key:i64 before:i64 isNew descends',
    body: `(local.set $before ${keyAt('%last')})
      (if (i32.eqz %count) (then
        (local.set $before ${keyAt('%words')})
        (i32.store %firstRows #0) ${increase('firstRows', '#4')} (local.set $count #1)))
      ${increase('count', '#-1')}
      ${eachRow(`(local.set $key ${keyAt(item('%words', '%row', width * 4))})
        (local.set $descends (i32.or %descends (i64.lt_s %key %before)))
        (local.set $isNew (i64.ne %key %before))
        (local.set $before %key)
        (i32.store %firstRows %row) ${increase('firstRows', '(i32.shl %isNew #2)')}
        ${increase('count', '%isNew')} ${store('%groups', '%row', '%count')}`)}
      (return (select #-1 (i32.add %count #1) %descends))`,
  }
})

/** Numbers keys without a table, for as long as they ascend: a key is new exactly where it differs from the last. */
export class AscendingRuns {
  count = 0
  #last = new Int32Array(2)

  /** As `WordTable.insert`. Gives nothing, and stays as it was, if these rows do not go on ascending. */
  insert(key: KeyWords, rows: number, arena: Arena): { groups: Int32Array; firstRows: Int32Array } | undefined {
    const { words, width, validity } = key
    if (rows === 0 || width > 2 || validity !== undefined) return undefined
    const [groups, firstRows] = [arena.allocate(Int32Array, rows), arena.allocate(Int32Array, rows)]
    const [source, last, before] = [arena.addressOf(words), arena.addressOf(this.#last), this.count]
    const count = numberingRuns(width)(rows, source, last, groups.byteOffset, firstRows.byteOffset, before)
    if (count < 0) return undefined
    this.count = count
    this.#last.set(words.subarray((rows - 1) * width, rows * width))
    return { groups, firstRows: firstRows.subarray(0, count - before) }
  }
}
