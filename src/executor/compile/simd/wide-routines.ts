const get = (names: string): string => names.replace(/\w+/g, '(local.get $$$&)')
const set = (names: string): string => names.split(' ').reverse().join(' ').replace(/\w+/g, '(local.set $$$&)')
const declare = (kind: string, type: string, names: string): string => names.replace(/\w+/g, `(${kind} $$$& ${type})`)
const low32 = (code: string): string => `(i64.and ${code} (i64.const 0xffffffff))`
const high32 = (code: string): string => `(i64.shr_u ${code} (i64.const 32))`
const sign = (code: string): string => `(i64.shr_s ${code} (i64.const 63))`
const TWO_64 = '(f64.const 18446744073709551616)'

/** Splits a float into two of 26 bits, whose products are exact. */
const split = (name: string): string => `
  (local.set $t (f64.mul ${get(name)} (f64.const 134217729)))
  (local.set $${name}1 (f64.sub ${get('t')} (f64.sub ${get(`t ${name}`)})))
  (local.set $${name}0 (f64.sub ${get(`${name} ${name}1`)}))`

/** 128-bit arithmetic on one row. A number is its low limb (`a0`), then its high limb (`a1`). */
export const WIDE_ROUTINES = `
(func $negateIf ${declare('param', 'i64', 'a0 a1 mask')} (result i64 i64)
  (i64.sub (i64.xor ${get('a0 mask')}) ${get('mask')})
  (i64.add (i64.xor ${get('a1 mask')})
    (i64.and ${get('mask')} (i64.extend_i32_u (i64.eqz ${get('a0')})))))

(func $abs ${declare('param', 'i64', 'a0 a1')} (result i64 i64)
  (call $negateIf ${get('a0 a1')} ${sign(get('a1'))}))

(func $mulHigh ${declare('param', 'i64', 'a b')} (result i64) ${declare('local', 'i64', 't')}
  (local.set $t (i64.add (i64.mul ${high32(get('a'))} ${low32(get('b'))})
    ${high32(`(i64.mul ${low32(get('a'))} ${low32(get('b'))})`)}))
  (i64.add (i64.add (i64.mul ${high32(get('a'))} ${high32(get('b'))}) ${high32(get('t'))})
    ${high32(`(i64.add (i64.mul ${low32(get('a'))} ${high32(get('b'))}) ${low32(get('t'))})`)}))

(func $toFloat ${declare('param', 'i64', 'a0 a1')} (result f64)
  (select (f64.convert_i64_s ${get('a0')})
    (f64.add (f64.mul (f64.convert_i64_s ${get('a1')}) ${TWO_64}) (f64.convert_i64_u ${get('a0')}))
    (i64.eq ${get('a1')} ${sign(get('a0'))})))

(func $fromFloat (param $x f64) (result i64 i64) (local $high f64)
  (local.set $high (f64.floor (f64.div (f64.abs ${get('x')}) ${TWO_64})))
  (call $negateIf
    (i64.trunc_sat_f64_u (f64.sub (f64.abs ${get('x')}) (f64.mul ${get('high')} ${TWO_64})))
    (i64.trunc_sat_f64_u ${get('high')})
    ${sign(`(i64.reinterpret_f64 ${get('x')})`)}))

;; The wrapped product.
(func $mul ${declare('param', 'i64', 'a0 a1 b0 b1')} (result i64 i64)
  (i64.mul ${get('a0 b0')})
  (i64.add (call $mulHigh ${get('a0 b0')}) (i64.add (i64.mul ${get('a0 b1')}) (i64.mul ${get('a1 b0')}))))

(func $sub ${declare('param', 'i64', 'a0 a1 b0 b1')} (result i64 i64)
  (i64.sub ${get('a0 b0')})
  (i64.sub (i64.sub ${get('a1 b1')}) (i64.extend_i32_u (i64.lt_u ${get('a0 b0')}))))

;; The quotient, rounded towards zero, by a divisor that is not zero. Each round takes off a float estimate that is
;; just too low, which settles some 48 bits.
(func $div ${declare('param', 'i64', 'a0 a1 b0 b1')} (result i64 i64)
  ${declare('local', 'i64', 'q0 q1 e0 e1 negative')}
  (local.set $negative ${sign(`(i64.xor ${get('a1 b1')})`)})
  (call $abs ${get('a0 a1')}) ${set('a0 a1')}
  (call $abs ${get('b0 b1')}) ${set('b0 b1')}
  (block $done (loop $again
    (br_if $done (i64.lt_s (i64.or ${get('a1 b1')}) (i64.const 0)))
    (br_if $done (select (i64.lt_u ${get('a0 b0')}) (i64.lt_u ${get('a1 b1')}) (i64.eq ${get('a1 b1')})))
    (call $fromFloat (f64.max (f64.const 1) (f64.mul (f64.const ${1 - 2 ** -49})
      (f64.div (call $toFloat ${get('a0 a1')}) (call $toFloat ${get('b0 b1')})))))
    ${set('e0 e1')}
    (call $sub ${get('a0 a1')} (call $mul ${get('e0 e1 b0 b1')})) ${set('a0 a1')}
    (call $sub ${get('q0 q1 e0 e1')}) ${set('q0 q1')}
    (br $again)))
  (call $negateIf ${get('q0 q1')} (i64.xor ${get('negative')} (i64.const -1))))

;; The float nearest to a / (d + rest). Converting first and then dividing would round twice.
(func $ratio ${declare('param', 'i64', 'a0 a1')} ${declare('param', 'f64', 'd rest')} (result f64)
  ${declare('local', 'f64', 'x q p t q0 q1 d0 d1')}
  (local.set $x (call $toFloat ${get('a0 a1')}))
  (local.set $q (f64.div ${get('x d')}))
  (local.set $p (f64.mul ${get('q d')}))
  ${split('q')} ${split('d')}
  (f64.sub ${get('x p')})
  (f64.sub (f64.mul ${get('q1 d1')}) ${get('p')})
  (f64.mul ${get('q1 d0')}) f64.add (f64.mul ${get('q0 d1')}) f64.add (f64.mul ${get('q0 d0')}) f64.add
  f64.sub
  (call $toFloat (call $sub ${get('a0 a1')} (call $fromFloat ${get('x')}))) f64.add
  (f64.mul ${get('q rest')}) f64.sub
  ${get('d')} f64.div ${get('q')} f64.add)
`
