import { call, type Expr, isCall } from './expr.js'
import type { Scalar } from './scalar.js'

/** The keys that the joins of one run have found, by slot. */
export class JoinKeys {
  readonly #predicates = new Map<number, ((key: Expr) => Expr) | undefined>()
  readonly #listeners: (() => void)[] = []

  /** Publishes a slot's values, which are sorted, distinct and not null. They are listed only if a scan asks. */
  publishValues(slot: number, list: () => readonly Scalar[]): void {
    let values: readonly Scalar[] | undefined
    this.publish(slot, (key) => {
      values ??= list()
      return call('isIn', [key], { kind: 'boolean' }, { values })
    })
  }

  /** Publishes a filter that keeps at least the matching rows or, with `undefined`, that there is none to be had. */
  publish(slot: number, predicate: ((key: Expr) => Expr) | undefined): void {
    this.#predicates.set(slot, predicate)
    for (const listener of this.#listeners) listener()
  }

  has(slot: number): boolean {
    return this.#predicates.has(slot)
  }

  /** Calls the listener whenever a slot is published. */
  subscribe(listener: () => void): void {
    this.#listeners.push(listener)
  }

  /** Turns a `joinKeys` filter into a real one, or into nothing. Any other filter is given back. */
  resolve(filter: Expr): Expr | undefined {
    return isCall(filter, 'joinKeys') ? this.#predicates.get(filter.options.slot)?.(filter.args[0]!) : filter
  }
}
