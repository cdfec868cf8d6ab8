import type { Allocator } from '../../core/allocator.js'
import { viewAs } from '../../core/column.js'
import { concatArrays } from '../../core/concat.js'
import { eachRow, increase, item, load, routines, store } from '../routine.js'
import { Arena } from '../scratch.js'
import type { PackedKeys } from './key-packing.js'
import { hashCode, mixCode } from './mix.js'

/**
 * A table as plain data. A direct table has one word for each possible key: its number plus one. A hashed one has
 * that and then the key's words.
 */
export interface WordTableState {
  /** Words in a slot; 1 for a direct table. */
  readonly stride: number
  readonly slots: Int32Array
  readonly count: number
}

const insertingDirect = routines(() => ({
  params: 'rows keys slots groups firstRows count',
  locals: 'at number',
  body: `${eachRow(`
    (if (i32.eqz (local.tee $number (i32.load (local.tee $at ${item('%slots', load('%keys'))})))) (then
      (i32.store %firstRows %row) ${increase('firstRows', '#4')}
      (i32.store %at (local.tee $number (local.tee $count (i32.add %count #1))))))
    ${store('%groups', '%row', '(i32.sub %number #1)')}`)}
    (return %count)`,
}))

/** A key outside the packing is negative, and reads the empty word before the slots. */
const findingDirect = routines(() => ({
  params: 'rows keys slots groups',
  locals: 'key',
  body: eachRow(`(local.set $key ${load('%keys')})
    ${store('%groups', '%row', `(i32.sub ${load('%slots', '(i32.or %key (i32.shr_s %key #31))')} #1)`)}`),
}))

const upTo = (count: number): number[] => Array.from({ length: count }, (_, k) => k)
const nextSlot = (stride: number) =>
  `${increase('at', `#${stride * 4}`)} (local.set $at (select %slots %at (i32.eq %at %end)))`
const PREFETCH_ROWS = 32

/**
 * Finds or adds each row's key. `words` lists the addresses of the arrays of words. The slots of later rows are read
 * early: those loads do not wait for each other, so their cache misses overlap.
 */
const walking = routines((width: number, add: boolean, prefetch: boolean) => {
  const arrays = upTo(width).map((k) => `%array${k}`)
  const differs = upTo(width)
    .map((k) => `(i32.xor (i32.load offset=${4 + k * 4} %at) ${load(arrays[k]!)})`)
    .reduce((a, b) => `(i32.or ${a} ${b})`)
  const home = `(i32x4.mul (v128.and ${hashCode(
    'i32x4',
    arrays.map((array) => `(v128.load ${item(array)})`),
  )}
    (i32x4.splat %mask)) (i32x4.splat #${(width + 1) * 4}))`
  const early = upTo(PREFETCH_ROWS)
    .map((k) => `(i32.load (i32.load offset=${k * 4} ${item('%groups')}))`)
    .reduce((a, b) => `(i32.or ${a} ${b})`)
  const readAhead = `(if (i32.eqz (i32.and %row #${PREFETCH_ROWS - 1})) (then
    (if (i32.le_u (i32.add %row #${PREFETCH_ROWS}) %rows) (then (i32.store ${item('%words', `#${width}`)} ${early})))))`
  const addKey = `(i32.store %firstRows %row) ${increase('firstRows', '#4')}
    (i32.store %at (local.tee $number (local.tee $count (i32.add %count #1))))
    ${arrays.map((array, k) => `(i32.store offset=${4 + k * 4} %at ${load(array)})`).join('')}`
  return {
    params: 'rows words slots mask groups firstRows count',
    locals: `at end number hash:v128 ${arrays.join(' ').replaceAll('%', '')}`,
    body: `${upTo(width)
      .map((k) => `(local.set $array${k} ${load('%words', `#${k}`)})`)
      .join('')}
      (local.set $end ${item('%slots', '(i32.add %mask #1)', (width + 1) * 4)})
      ${eachRow(`(v128.store ${item('%groups')} (i32x4.add (i32x4.splat %slots) ${home}))`, 4)}
      ${eachRow(`${prefetch ? readAhead : ''}
        (local.set $at ${load('%groups')})
        (block $found (loop $probe
          (if (i32.eqz (local.tee $number (i32.load %at))) (then ${add ? addKey : ''} (br $found)))
          (br_if $found (i32.eqz ${differs}))
          ${nextSlot(width + 1)} (br $probe)))
        ${store('%groups', '%row', '(i32.sub %number #1)')}`)}
      (return %count)`,
  }
})

/** Moves the `rows` slots of an old table into a new one. */
const rehashing = routines((width: number) => ({
  params: 'rows from slots mask',
  locals: 'at end hash',
  body: `(local.set $end ${item('%slots', '(i32.add %mask #1)', (width + 1) * 4)})
    ${eachRow(`(if (i32.load %from) (then
      (local.set $at ${item(
        '%slots',
        `(i32.and %mask ${hashCode(
          'i32',
          upTo(width).map((k) => `(i32.load offset=${4 + k * 4} %from)`),
        )})`,
        (width + 1) * 4,
      )})
      (loop $probe (if (i32.load %at) (then ${nextSlot(width + 1)} (br $probe))))
      ${upTo(width + 1)
        .map((k) => `(i32.store offset=${k * 4} %at (i32.load offset=${k * 4} %from))`)
        .join('')}))
    ${increase('from', `#${(width + 1) * 4}`)}`)}`,
}))

/** Wider keys are walked in loops, since code for each of thousands of words is too much to compile. */
const MAX_UNROLLED_WORDS = 64

const eachWord = (width: number, body: string): string => `(local.set $k #0)
  (loop $word ${body} ${increase('k', '#1')} (br_if $word (i32.lt_u %k #${width})))`
const slotWord = (slot: string): string => `(i32.add ${item(slot, '%k')} #4)`

/** Sets `at` to the first slot to try for the key whose word number `k` is `word`. */
const wideHome = (width: number, word: string): string => `(local.set $hash #0)
  ${eachWord(width, `(local.set $hash ${mixCode('i32', '%hash', word)})`)}
  (local.set $at ${item('%slots', `(i32.and %mask ${hashCode('i32', ['%hash'])})`, (width + 1) * 4)})`

const walkingWide = routines((width: number, add: boolean) => {
  const word = load(load('%words', '%k'))
  const addKey = `(i32.store %firstRows %row) ${increase('firstRows', '#4')}
    (i32.store %at (local.tee $number (local.tee $count (i32.add %count #1))))
    ${eachWord(width, `(i32.store ${slotWord('%at')} ${word})`)}`
  return {
    params: 'rows words slots mask groups firstRows count',
    locals: 'at end number hash k',
    body: `(local.set $end ${item('%slots', '(i32.add %mask #1)', (width + 1) * 4)})
      ${eachRow(`${wideHome(width, word)}
        (block $found (loop $probe
          (if (i32.eqz (local.tee $number (i32.load %at))) (then ${add ? addKey : ''} (br $found)))
          (block $differs ${eachWord(width, `(br_if $differs (i32.ne (i32.load ${slotWord('%at')}) ${word}))`)} (br $found))
          ${nextSlot(width + 1)} (br $probe)))
        ${store('%groups', '%row', '(i32.sub %number #1)')}`)}
      (return %count)`,
  }
})

const rehashingWide = routines((width: number) => ({
  params: 'rows from slots mask',
  locals: 'at end hash k',
  body: `(local.set $end ${item('%slots', '(i32.add %mask #1)', (width + 1) * 4)})
    ${eachRow(`(if (i32.load %from) (then
      ${wideHome(width, `(i32.load ${slotWord('%from')})`)}
      (loop $probe (if (i32.load %at) (then ${nextSlot(width + 1)} (br $probe))))
      (memory.copy %at %from #${(width + 1) * 4})))
    ${increase('from', `#${(width + 1) * 4}`)}`)}`,
}))

/** A typed array's own `fill` goes through shared memory an item at a time. */
const clearing = routines(() => ({ params: 'address bytes', body: '(memory.fill %address #0 %bytes)' }))

/** Small tables stay a quarter full, since a collision costs more than the room. */
const capacityFor = (keys: number): number =>
  2 ** Math.ceil(Math.log2(Math.max(keys * 1.5, Math.min(keys * 4, 1 << 16), 64)))
const CACHED_WORDS = 1 << 18

/** Numbers packed keys by first appearance, in scratch memory that it holds until `close`. */
export class WordTable {
  count = 0
  readonly #stride: number
  #home = new Arena()
  #slots: Int32Array

  private constructor(stride: number, length: number, slots?: Int32Array) {
    this.#stride = stride
    this.#slots = this.#allocate(length, slots)
  }

  static direct(domain: number): WordTable {
    return new WordTable(1, domain)
  }

  static hashed(words: number, expectedKeys: number): WordTable {
    return new WordTable(words + 1, capacityFor(expectedKeys) * (words + 1))
  }

  static from({ stride, slots, count }: WordTableState): WordTable {
    const table = new WordTable(stride, slots.length, slots)
    table.count = count
    return table
  }

  get bytes(): number {
    return this.#slots.byteLength
  }

  copyTo(memory: Allocator): WordTableState {
    const slots = viewAs(Int32Array, concatArrays([this.#slots], memory))
    return { stride: this.#stride, slots, count: this.count }
  }

  /** Gives each row's number, and the rows that brought a new key. */
  insert(keys: PackedKeys, arena: Arena): { groups: Int32Array; firstRows: Int32Array } {
    const { rows, words } = keys
    const [groups, firstRows] = [arena.allocate(Int32Array, rows), arena.allocate(Int32Array, rows)]
    const before = this.count
    if (this.#stride === 1) {
      const slots = this.#slots.byteOffset
      this.count = insertingDirect()(rows, words[0]!, slots, groups.byteOffset, firstRows.byteOffset, before)
    } else {
      if (capacityFor(before + rows) * this.#stride > this.#slots.length) this.#rehash(capacityFor(before + rows))
      this.count = this.#walk(keys, groups, firstRows, arena)
    }
    return { groups, firstRows: firstRows.subarray(0, this.count - before) }
  }

  /** Gives each row's number, or -1. */
  find(keys: PackedKeys, arena: Arena): Int32Array {
    const groups = arena.allocate(Int32Array, keys.rows)
    if (this.#stride === 1) findingDirect()(keys.rows, keys.words[0]!, this.#slots.byteOffset, groups.byteOffset)
    else this.#walk(keys, groups, undefined, arena)
    return groups
  }

  close(): void {
    this.#home.release()
  }

  #allocate(length: number, from?: Int32Array): Int32Array {
    const slots = this.#home
      .allocate(Int32Array, length + 4)
      .fill(0, 0, 4)
      .subarray(4)
    if (from === undefined) clearing()(slots.byteOffset, slots.byteLength)
    else this.#home.copyInto(slots, from)
    return slots
  }

  #walk({ rows, words }: PackedKeys, groups: Int32Array, firstRows: Int32Array | undefined, arena: Arena): number {
    const list = arena.allocate(Int32Array, words.length + 1)
    list.set(words)
    const { length, byteOffset } = this.#slots
    const adds = firstRows !== undefined
    const walk =
      words.length > MAX_UNROLLED_WORDS
        ? walkingWide(words.length, adds)
        : walking(words.length, adds, length > CACHED_WORDS)
    const mask = length / this.#stride - 1
    return walk(rows, list.byteOffset, byteOffset, mask, groups.byteOffset, firstRows?.byteOffset ?? 0, this.count)
  }

  #rehash(capacity: number): void {
    const [old, oldHome] = [this.#slots, this.#home]
    this.#home = new Arena()
    try {
      this.#slots = this.#allocate(capacity * this.#stride)
      const width = this.#stride - 1
      const move = width > MAX_UNROLLED_WORDS ? rehashingWide(width) : rehashing(width)
      move(old.length / this.#stride, old.byteOffset, this.#slots.byteOffset, capacity - 1)
    } finally {
      oldHome.release()
    }
  }
}
