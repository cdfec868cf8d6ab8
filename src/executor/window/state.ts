import type { Allocator } from '../../core/allocator.js'
import type { Column } from '../../core/column.js'

/** Each row's partition, numbered from 0 up to `count`. */
export interface Partitions {
  readonly groups: Int32Array
  readonly count: number
}

/** Gives a function's values for the next rows, and carries each partition's state on to later ones. */
export type Runner = (inputs: readonly Column[], partitions: Partitions, memory: Allocator) => Column

/** Gives the states of at least `count` partitions, `words` 32-bit words each. New ones are zero. */
export function growingStates(words: number): (count: number) => Int32Array {
  let states = new Int32Array(0)
  return (count) => {
    if (states.length < count * words) {
      const grown = new Int32Array(Math.max(count * words, states.length * 2))
      grown.set(states)
      states = grown
    }
    return states
  }
}
