import { WIDE_ROUTINES } from './wide-routines.js'

/** WebAssembly text that reads a local or is a constant, so that repeating it costs nothing. */
export type Code = string
export type LocalType = 'v128' | 'i32' | 'i64' | 'f32' | 'f64'

export const STEP_ROWS = 8
export const LANES = [0, 1, 2, 3, 4, 5, 6, 7] as const
export const ROW = '(local.get $row)'

/**
 * What a kernel takes for granted. It stops at a row that proves it wrong, and the next tier takes over.
 * - `small`: as `narrow`, and factors fit in 32 bits, for which there is a SIMD multiplication.
 * - `narrow`: every integer and decimal fits in 64 bits, and nothing fails.
 * - `full`: nothing. Integers have 128 bits where they need them, and failures are tracked row by row.
 */
export type Tier = 'small' | 'narrow' | 'full'

interface Definition {
  readonly locals: readonly (readonly [name: string, type: LocalType])[]
  readonly text: string
  readonly inputs: readonly Definition[]
  readonly invariant: boolean
}

/**
 * Writes the body of a loop over eight rows at a time. Values are pure: equal ones are computed once, unused ones
 * never, and those that do not depend on the row before the loop.
 */
export class Step {
  readonly tier: Tier
  /** The tier to try when this one's assumptions fail. */
  fallback: Tier = 'full'
  /** Four vectors of 64-bit lanes, which are zero while the assumptions hold. */
  doubts: readonly Code[] | undefined
  readonly #byText = new Map<string, Definition>()
  readonly #byLocal = new Map<string, Definition>()
  readonly #negated = new Map<Code, Code>()
  readonly #declarations = new Set<string>()
  readonly #before: string[] = []
  readonly #stores: string[] = []
  readonly #updates: string[] = []
  readonly #after: string[] = []

  constructor(tier: Tier) {
    this.tier = tier
  }

  #inputsOf(text: string): Definition[] {
    return (text.match(/\$v\d+/g) ?? []).map((name) => this.#byLocal.get(name)!)
  }

  /** The results of an instruction that has several. */
  values(types: readonly LocalType[], op: string, ...operands: Code[]): Code[] {
    const text = `(${op} ${operands.join(' ')})`
    let definition = this.#byText.get(text)
    if (definition === undefined) {
      const inputs = this.#inputsOf(text)
      const locals = types.map((type, i) => [`$v${this.#byLocal.size + i}`, type] as const)
      definition = { locals, text, inputs, invariant: !text.includes(ROW) && inputs.every((input) => input.invariant) }
      this.#byText.set(text, definition)
      for (const [name] of locals) this.#byLocal.set(name, definition)
    }
    return definition.locals.map(([name]) => `(local.get ${name})`)
  }

  scalar(type: LocalType, op: string, ...operands: Code[]): Code {
    return this.values([type], op, ...operands)[0]!
  }

  vector(op: string, ...operands: Code[]): Code {
    return this.scalar('v128', op, ...operands)
  }

  /** Applies an instruction to the vectors at each position. A single operand goes with every position. */
  map(op: string, first: readonly Code[], ...rest: (readonly Code[] | Code)[]): Code[] {
    return first.map((vector, i) =>
      this.vector(op, vector, ...rest.map((operand) => (typeof operand === 'string' ? operand : operand[i]!))),
    )
  }

  not(vector: Code): Code {
    const result = this.#negated.get(vector) ?? this.vector('v128.not', vector)
    if (!this.#negated.has(vector)) this.#negated.set(result, vector)
    return result
  }

  and(a: Code, b: Code): Code {
    if (a === b) return a
    if (this.#negated.has(b)) return this.vector('v128.andnot', a, this.#negated.get(b)!)
    if (this.#negated.has(a)) return this.vector('v128.andnot', b, this.#negated.get(a)!)
    return this.vector('v128.and', a, b)
  }

  /** Keeps the even 32-bit lanes of each pair of vectors: the low halves of 64-bit lanes. */
  lowHalves(vectors: readonly Code[]): Code[] {
    const shuffle = 'i8x16.shuffle 0 1 2 3 8 9 10 11 16 17 18 19 24 25 26 27'
    return [this.vector(shuffle, vectors[0]!, vectors[1]!), this.vector(shuffle, vectors[2]!, vectors[3]!)]
  }

  /** The upper 64 bits of a vector, in both halves. */
  highHalf(vector: Code): Code {
    return this.interleave(vector, vector)[1]
  }

  /** The first lanes of two vectors of 64-bit lanes, then their second lanes. */
  interleave(a: Code, b: Code): [Code, Code] {
    return [
      this.vector('i8x16.shuffle 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23', a, b),
      this.vector('i8x16.shuffle 8 9 10 11 12 13 14 15 24 25 26 27 28 29 30 31', a, b),
    ]
  }

  signExtend(vectors: readonly Code[]): Code[] {
    return vectors.flatMap((v) => ['low', 'high'].map((half) => this.vector(`i64x2.extend_${half}_i32x4_s`, v)))
  }

  /** One scalar for each row, for work that has no SIMD form. */
  lanes(type: Exclude<LocalType, 'v128'>, vectors: readonly Code[]): Code[] {
    const count = STEP_ROWS / vectors.length
    return LANES.map((i) => this.scalar(type, `${type}x${count}.extract_lane ${i % count}`, vectors[(i / count) | 0]!))
  }

  /** The reverse of {@link lanes}. */
  pack(type: Exclude<LocalType, 'v128'>, lanes: readonly Code[]): Code[] {
    const count = type.endsWith('64') ? 2 : 4
    const vectors: Code[] = []
    for (const [i, lane] of lanes.entries()) {
      if (i % count === 0) vectors.push(this.vector(`${type}x${count}.splat`, lane))
      else vectors.push(this.vector(`${type}x${count}.replace_lane ${i % count}`, vectors.pop()!, lane))
    }
    return vectors
  }

  /** Gives up on this tier at a row whose 64-bit lane is not zero. */
  assumeZero(vectors: readonly Code[]): void {
    this.doubts = this.doubts === undefined ? vectors : this.map('v128.or', this.doubts, vectors)
  }

  /** A bit for each row of this step that exists. The last step may reach past the end. */
  get present(): Code {
    const left = this.scalar('i32', 'i32.sub', '(local.get $end)', ROW)
    const some = `(i32.sub (i32.shl (i32.const 1) ${left}) (i32.const 1))`
    return this.scalar('i32', 'select', '(i32.const 255)', some, `(i32.ge_u ${left} (i32.const 8))`)
  }

  /** The name of a vector that keeps its value from step to step. */
  variable(initial: Code): string {
    const name = `$kept${this.#before.length}`
    this.#declarations.add(`(local ${name} v128)`)
    this.#before.push(`(local.set ${name} ${initial})`)
    return name
  }

  /** Adds a statement that writes output. A later tier writes it again. */
  store(statement: string): void {
    this.#stores.push(statement)
  }

  /** Adds a statement that runs exactly once for each step, whichever tier gets to do it. */
  update(statement: string): void {
    this.#updates.push(statement)
  }

  /** Adds a statement that runs when the loop ends. */
  finally(statement: string): void {
    this.#after.push(statement)
  }

  /**
   * The module. Its `run(end, resume)` gives the row at which it stopped, and skips updates before `resume`.
   * Where `stop` is given, the loop ends at a step for which both conditions hold; the second is computed rarely.
   */
  module(stop: readonly [Code, Code] | undefined): string {
    const hoisted = new Set<Definition>()
    const prologue: string[] = []
    const emit = (statements: readonly string[], done: Set<Definition>): string => {
      const lines: string[] = []
      const define = (definition: Definition): void => {
        const seen = definition.invariant ? hoisted : done
        if (seen.has(definition)) return
        seen.add(definition)
        definition.inputs.forEach(define)
        for (const [name, type] of definition.locals) this.#declarations.add(`(local ${name} ${type})`)
        const sets = definition.locals.map(([name]) => `(local.set ${name})`).reverse()
        ;(definition.invariant ? prologue : lines).push(definition.text + sets.join(''))
      }
      for (const statement of statements) {
        this.#inputsOf(statement).forEach(define)
        lines.push(statement)
      }
      return lines.join('\n')
    }
    const done = new Set<Definition>()
    const check = stop
      ? `${emit([stop[0]], done)} (if (then ${emit([`(br_if $stop ${stop[1]})`], new Set(done))}))`
      : ''
    const stores = emit(this.#stores, done)
    const updates = emit(this.#updates, done)
    const [before, after] = [emit(this.#before, done), emit(this.#after, done)]
    const body = `${prologue.join('\n')} ${before}
      (block $stop (loop $next
        ${check} ${stores}
        ${this.tier === 'small' ? updates : `(if (i32.ge_u ${ROW} (local.get $resume)) (then ${updates}))`}
        (br_if $next (i32.lt_u (local.tee $row (i32.add ${ROW} (i32.const ${STEP_ROWS}))) (local.get $end)))))
      ${after} ${ROW}`
    return `${body.includes('(call ') ? WIDE_ROUTINES : ''}
      (func (export "run") (param $end i32) (param $resume i32) (result i32) (local $row i32)
        ${[...this.#declarations].join(' ')} ${body})`
  }
}

export const i32 = (value: number): Code => `(i32.const ${value})`
export const repeat = (vector: Code, count: number): Code[] => Array<Code>(count).fill(vector)
