import { assemble } from './compile/simd/assemble.js'

/** A WebAssembly function of 32-bit numbers and scratch addresses. It always has a result, 0 unless it returns one. */
export type Routine = (...args: number[]) => number

export interface RoutineText {
  /** Names, separated by spaces. */
  readonly params: string
  /** As `params`. A name is an i32 unless its type follows, as in `sum:v128`. `row` is always there. */
  readonly locals?: string
  /** WebAssembly text, in which `%name` reads a local and `#5` is an i32. */
  readonly body: string
}

function assembleRoutine({ params, locals = '', body }: RoutineText): Routine {
  const declare = (kind: string, names: string) =>
    (names.match(/\S+/g) ?? []).map(
      (entry) => `(${kind} $${entry.includes(':') ? entry.replace(':', ' ') : `${entry} i32`})`,
    )
  const code = body.replace(/%(\w+)/g, '(local.get $$$1)').replace(/#(-?\w+)/g, '(i32.const $1)')
  const header = [...declare('param', params), '(result i32)', ...declare('local', `row ${locals}`)].join(' ')
  return assemble<{ run: Routine }>(`(func (export "run") ${header} ${code} (i32.const 0))`).run
}

/** Loops that move rows and keys, written by hand. Each variant is assembled when it is first needed. */
export function routines<Variant extends readonly (number | boolean)[]>(
  write: (...variant: Variant) => RoutineText,
): (...variant: Variant) => Routine {
  const known = new Map<string, Routine>()
  return (...variant) => {
    const key = variant.join()
    if (!known.has(key)) known.set(key, assembleRoutine(write(...variant)))
    return known.get(key)!
  }
}

/** Runs `body` with `row` going from 0 to the parameter `rows`. A step above 1 may reach into the padding. */
export const eachRow = (body: string, step = 1): string => `
  (local.set $row #0)
  (if %rows (then (loop $rows ${body}
    (br_if $rows (i32.lt_u (local.tee $row (i32.add %row #${step})) %rows)))))`

/** The address of an item of `bytes` bytes. */
export const item = (array: string, index = '%row', bytes = 4): string =>
  `(i32.add ${array} (i32.mul ${index} #${bytes}))`

export const load = (array: string, index = '%row'): string => `(i32.load ${item(array, index)})`
export const store = (array: string, index: string, value: string): string =>
  `(i32.store ${item(array, index)} ${value})`
export const set = (local: string, value: string): string => `(local.set $${local} ${value})`
export const increase = (local: string, by: string): string => `(local.set $${local} (i32.add %${local} ${by}))`

/** Bit `index` of a bitmap and those after it in its byte, in the low bits. */
export const bitsFrom = (bitmap: string, index: string): string =>
  `(i32.shr_u (i32.load8_u (i32.add ${bitmap} (i32.shr_u ${index} #3))) (i32.and ${index} #7))`

export const splat = (value: string): string => `(i32x4.splat ${value})`

/** A lane of ones for each of the four rows from `row` whose bit is set. */
export const laneMask = (bitmap: string): string =>
  `(i32x4.eq (v128.and ${splat(bitsFrom(bitmap, '%row'))} (v128.const i32x4 1 2 4 8)) (v128.const i32x4 1 2 4 8))`

/** A lane of ones for each of the four rows from `row` that exists. */
export const EXISTING_LANES = `(i32x4.lt_s (v128.const i32x4 0 1 2 3) ${splat('(i32.sub %rows %row)')})`

/** Word `k` of four rows from `row`, which have `width` words each. */
export function wordLanes(words: string, width: number, k: number): string {
  const start = item(words, '%row', width * 4)
  if (width === 1) return `(v128.load ${start})`
  if (width === 2) {
    const bytes = [0, 2, 4, 6].flatMap((word) => [0, 1, 2, 3].map((byte) => (word + k) * 4 + byte))
    return `(i8x16.shuffle ${bytes.join(' ')} (v128.load ${start}) (v128.load offset=16 ${start}))`
  }
  const lane = (i: number) => `(i32.load offset=${(i * width + k) * 4} ${start})`
  return [1, 2, 3].reduce((vector, i) => `(i32x4.replace_lane ${i} ${vector} ${lane(i)})`, splat(lane(0)))
}

export const long = (value: bigint | number | string): string => `(i64.const ${value})`
