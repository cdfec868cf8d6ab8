import {
  type AggregateCall,
  type AggregateName,
  allOf,
  call,
  type Expr,
  type Field,
  literal,
  newField,
} from '../../core/expr.js'
import { exprKey, valueKey } from '../../core/expr-key.js'
import { mathRules } from '../../core/functions/maths.js'
import type { Assignment } from '../../core/plan.js'
import { type DataType, isFloat, isTemporal, isWideDecimal, MAX_PRECISION, sameType, types } from '../../core/types.js'

/** The aggregates that have a state of their own. A `sum` among them is of float64 or of decimals. */
export type BasicName =
  'len' | 'count' | 'sum' | 'min' | 'max' | 'first' | 'last' | 'rawProduct' | 'moments' | 'topK' | 'implode' | 'nUnique'
export type BasicCall = AggregateCall<BasicName>

/** Gives the field of a basic aggregate over the same rows as the call that is being defined. */
type Basic = (fn: BasicName, args: readonly Expr[], more?: { options?: BasicCall['options']; only?: Expr }) => Field

const cast = (expr: Expr, type: DataType): Expr =>
  sameType(expr.type, type) ? expr : call('cast', [expr], type, { strict: true })

const WHOLE = types.decimal(MAX_PRECISION, 0)

/** Integers are summed as decimals, so that only the final value can overflow. */
function total(basic: Basic, arg: Expr): Field {
  if (isFloat(arg.type)) return basic('sum', [cast(arg, types.float64)])
  if (arg.type.kind === 'decimal') return basic('sum', [arg])
  return basic('sum', [cast(isTemporal(arg.type) || arg.type.kind === 'boolean' ? cast(arg, types.int64) : arg, WHOLE)])
}

const fromTotal = (sum: Expr, type: DataType): Expr => cast(isTemporal(type) ? cast(sum, types.int64) : sum, type)

function mean({ args, field: { type } }: AggregateCall, basic: Basic): Expr {
  const arg = args[0]!
  const count = basic('count', [arg])
  if (isTemporal(type)) {
    const [sum, zero] = [total(basic, arg), literal(0n, WHOLE)]
    const size = call('floorDiv', [call('abs', [sum], WHOLE), cast(count, WHOLE)], WHOLE)
    const negative = call('lt', [sum, zero], types.boolean)
    return fromTotal(call('when', [negative, call('sub', [zero, size], WHOLE), size], WHOLE), type)
  }
  // The sum of wide decimals may not fit where their mean does.
  const sum = total(basic, isWideDecimal(arg.type) ? cast(arg, type) : arg)
  const any = call('gt', [count, literal(0n, types.int64)], types.boolean)
  return call('when', [any, call('div', [cast(sum, type), cast(count, type)], type), literal(null, type)], type)
}

const itself = ({ fn, args, options }: BasicCall, basic: Basic): Expr => basic(fn, args, { options })

const NONE = literal(0n, types.int64)
const float = (value: number | null): Expr => literal(value, types.float64)
const floats = (fn: 'sub' | 'mul' | 'div' | 'abs' | 'sqrt', ...args: Expr[]): Expr => call(fn, args, types.float64)
const above = (a: Expr, b: Expr): Expr => call('gt', [a, b], types.boolean)
const choose = (...args: Expr[]): Expr => call('when', args, args.at(-1)!.type)

function moment(moments: Field, name: keyof typeof TWO_VARIABLES): Expr {
  return call('field', [moments], types.float64, { index: Object.keys(TWO_VARIABLES).indexOf(name) })
}

function spread({ args, options: { ddof } }: AggregateCall<'var' | 'std' | 'cov'>, basic: Basic): Expr {
  const moments = basic('moments', args)
  const divisor = floats('sub', moment(moments, 'n'), float(ddof))
  const squares = moment(moments, args.length === 1 ? 'xx' : 'xy')
  return choose(above(divisor, float(0)), floats('div', squares, divisor), float(null))
}

function corr({ args }: AggregateCall, basic: Basic): Expr {
  const moments = basic('moments', args)
  const scale = floats('mul', floats('sqrt', moment(moments, 'xx')), floats('sqrt', moment(moments, 'yy')))
  const ratio = floats('div', moment(moments, 'xy'), scale)
  // Rounding may carry it just past 1.
  const clipped = mathRules.clip([ratio, float(-1), float(1)])
  return choose(above(moment(moments, 'n'), float(0)), clipped, float(null))
}

/** The product modulo 2^64 is the true one where the product of floats is near it, or met a zero and became NaN. */
function product({ args, field: { type } }: AggregateCall, basic: Basic): Expr {
  const raw = basic('rawProduct', args)
  if (isFloat(type)) return raw
  const rough = basic('rawProduct', [cast(args[0]!, types.float64)])
  const near = above(float(2 ** 62), floats('abs', floats('sub', rough, cast(raw, types.float64))))
  const tooLarge = mathRules.maxHorizontal([floats('abs', rough), float(2 ** 63)])
  return choose(near, raw, mathRules.isNan([rough]), raw, cast(tooLarge, type))
}

/** Each aggregate as an expression over basic ones. That is all it takes to run it, also in parts. */
const DEFINITIONS: { [Name in AggregateName]: (call: AggregateCall<Name>, basic: Basic) => Expr } = {
  len: itself,
  count: itself,
  sum: ({ args, field }, basic) => fromTotal(total(basic, args[0]!), field.type),
  mean,
  min: itself,
  max: itself,
  first: itself,
  last: itself,
  nUnique: itself,
  implode: itself,
  topK: itself,
  moments: itself,
  rawProduct: itself,
  nullCount: ({ args }, basic) => basic('len', [], { only: call('isNull', args, types.boolean) }),
  any: ({ args }, basic) => above(basic('len', [], { only: args[0]! }), NONE),
  all: ({ args }, basic) =>
    call('eq', [basic('len', [], { only: call('not', args, types.boolean) }), NONE], types.boolean),
  product,
  var: spread,
  std: (call, basic) => floats('sqrt', spread(call, basic)),
  cov: spread,
  corr,
  quantile: ({ args, options }, basic) =>
    call('listQuantile', [basic('implode', args, { options: { withoutNulls: true } })], types.float64, options),
}

const ONE_VARIABLE = { n: types.float64, x: types.float64, xx: types.float64 }
const TWO_VARIABLES = { ...ONE_VARIABLE, y: types.float64, yy: types.float64, xy: types.float64 }

function typeOf(fn: BasicName, [arg, other]: readonly Expr[]): DataType {
  if (fn === 'len' || fn === 'count' || fn === 'nUnique') return types.int64
  const { type } = arg!
  if (fn === 'implode' || (fn === 'topK' && type.kind !== 'list')) return types.list(type)
  if (fn === 'moments' && type.kind !== 'struct') return types.struct(other ? TWO_VARIABLES : ONE_VARIABLE)
  return fn === 'sum' && type.kind === 'decimal' ? types.decimal(MAX_PRECISION, type.scale) : type
}

/** A list of basic aggregates without repeats. */
class Basics {
  readonly #byKey = new Map<string, BasicCall>()

  get calls(): BasicCall[] {
    return [...this.#byKey.values()]
  }

  /** Adds what the definition of a call asks for. */
  of({ field: { name }, filter: outer }: AggregateCall): Basic {
    return (fn, args, { options, only } = {}) => {
      const filter = outer && only ? allOf([outer, only]) : (outer ?? only)
      const key = `${fn} ${args.map(exprKey)} ${valueKey(options)} ${filter && exprKey(filter)}`
      if (!this.#byKey.has(key)) {
        this.#byKey.set(key, { field: newField(name, typeOf(fn, args)), fn, args, options, filter } as BasicCall)
      }
      return this.#byKey.get(key)!.field
    }
  }
}

function define<Name extends AggregateName>(call: AggregateCall<Name> & { readonly fn: Name }, basic: Basic): Expr {
  return DEFINITIONS[call.fn](call, basic)
}

/** The basic aggregates that the calls need, and each call's result from their fields. */
export function expand(calls: readonly AggregateCall[]): { basics: BasicCall[]; results: Expr[] } {
  const basics = new Basics()
  const results = calls.map((one) => define(one, basics.of(one)))
  return { basics: basics.calls, results }
}

export interface SplitAggregates {
  readonly partial: AggregateCall[]
  /** Over the fields of `partial`. For `first` and `last`, the partial results must come in the order of their rows. */
  readonly merge: AggregateCall[]
  /** Each call's own field, from the fields of `merge`. */
  readonly finish: Assignment[]
}

/** The same aggregates in two steps, between which partial results are ordinary columns, unless they need all values. */
export function splitAggregates(calls: readonly AggregateCall[]): SplitAggregates | undefined {
  const partial = new Basics()
  const merge = new Map<Field, AggregateCall>()
  const finish = calls.map((one): Assignment => {
    const { field } = one
    const basic = partial.of(one)
    const merged: Basic = (fn, args, more) => {
      const part = basic(fn, args, more)
      if (!merge.has(part)) {
        // A part without rows gives null, which is no first or last value.
        const rows = fn === 'first' || fn === 'last' ? basic('len', []) : undefined
        merge.set(part, {
          field: newField(field.name, part.type),
          fn: fn === 'len' || fn === 'count' ? 'sum' : fn,
          args: [part],
          options: more?.options,
          filter: rows && above(rows, NONE),
        } as AggregateCall)
      }
      return merge.get(part)!.field
    }
    return { field, expr: define(one, merged) }
  })
  if (partial.calls.some(({ fn }) => fn === 'implode' || fn === 'nUnique')) return undefined
  return { partial: partial.calls, merge: [...merge.values()], finish }
}
