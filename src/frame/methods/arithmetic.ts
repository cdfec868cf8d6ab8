import { checkInteger } from '../arguments.js'
import { scalar } from '../expr.js'
import type { Applied, Operand } from '../types/exprs.js'
import { ComparisonMethods } from './comparison.js'

/** The methods of an expression that compute with numbers. */
export abstract class ArithmeticMethods<Inputs extends string, Name extends string, Kind> extends ComparisonMethods<
  Inputs,
  Name,
  Kind
> {
  /** The sum. Integers and decimals are exact, and overflow is an error. A date or datetime takes a duration. */
  add<Other extends Operand>(other: Other): Applied<this, 'add', Other> {
    return scalar('add', [this, other])
  }

  /** The difference. Two dates or datetimes give a duration. */
  sub<Other extends Operand>(other: Other): Applied<this, 'sub', Other> {
    return scalar('sub', [this, other])
  }

  /** The product. */
  mul<Other extends Operand>(other: Other): Applied<this, 'mul', Other> {
    return scalar('mul', [this, other])
  }

  /** The quotient, as a float. */
  div<Other extends Operand>(other: Other): Applied<this, 'div', Other> {
    return scalar('div', [this, other])
  }

  /** The quotient, rounded toward negative infinity. Null for an integer divisor of zero. */
  floorDiv<Other extends Operand>(other: Other): Applied<this, 'wholeDiv', Other> {
    return scalar('floorDiv', [this, other])
  }

  /** The remainder of `floorDiv`, which has the sign of the divisor. */
  mod<Other extends Operand>(other: Other): Applied<this, 'wholeDiv', Other> {
    return scalar('mod', [this, other])
  }

  /** The absolute value. */
  abs(): Applied<this, 'numeric'> {
    return scalar('abs', [this])
  }

  /** Rounds to so many digits after the point, half to even. */
  round(decimals = 0): Applied<this, 'numeric'> {
    return scalar('round', [this], { decimals: checkInteger('The digits of round', decimals, 0) })
  }
}
