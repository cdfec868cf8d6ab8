/** Folds one word into a hash. */
export function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e37_79b1 | 0)
  return product ^ (product >>> 15)
}

/** Spreads a hash over all its bits. */
export function finishHash(hash: number): number {
  const product = Math.imul(hash, 0x85eb_ca6b | 0)
  return product ^ (product >>> 13)
}

/** The up to four bytes from `start` that come before `end`, as a word. */
export function wordAt(view: DataView, size: number, start: number, end: number): number {
  const length = end - start
  if (length >= 4) return view.getInt32(start, true)
  if (length <= 0) return 0
  if (start + 4 <= size) return view.getInt32(start, true) & ((1 << (length << 3)) - 1)
  let word = 0
  for (let k = 0; k < length; k++) word |= view.getUint8(start + k) << (k << 3)
  return word
}

export function hashBytes(view: DataView, size: number, start: number, end: number): number {
  let hash = end - start
  let at = start
  for (; at + 4 <= end; at += 4) hash = mix(hash, view.getInt32(at, true))
  return finishHash(mix(hash, wordAt(view, size, at, end)))
}
