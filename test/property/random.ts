import { seededRandom } from '../../bench/harness.js'

export type Random = ReturnType<typeof randomFrom>

export function randomFrom(seed: number) {
  const next = seededRandom(seed)
  const between = (least: number, most: number) => least + Math.floor(next() * (most - least + 1))
  const pick = <T>(items: readonly T[]): T => items[between(0, items.length - 1)]!
  return {
    between,
    pick,
    chance: (probability: number) => next() < probability,
    /** From `least` to `most` distinct items, as far as there are enough. */
    some<T>(items: readonly T[], least: number, most: number): T[] {
      const rest = [...items]
      const length = Math.min(between(least, most), rest.length)
      return Array.from({ length }, () => rest.splice(between(0, rest.length - 1), 1)[0]!)
    },
    times: <T>(least: number, most: number, make: () => T): T[] => Array.from({ length: between(least, most) }, make),
    weighted<T extends { weight?: number }>(items: readonly T[]): T {
      let rest = next() * items.reduce((total, { weight = 1 }) => total + weight, 0)
      for (const item of items) {
        rest -= item.weight ?? 1
        if (rest < 0) return item
      }
      return items.at(-1)!
    },
  }
}
