/** The values that a key can take. Filters are taken to thin its rows evenly, so they do not narrow it. */
export interface Domain {
  readonly distinct: number | undefined
  /** The rows of the table that the key comes from. */
  readonly tableRows: number
}

/** One in how many pairs of rows agree on a key. Without statistics it is taken to be unique in the smaller table. */
export function keySpread(a: Domain, b: Domain): number {
  const fallback = Math.min(a.distinct ?? a.tableRows, b.distinct ?? b.tableRows)
  return Math.max(a.distinct ?? fallback, b.distinct ?? fallback, 1)
}

/** As {@link keySpread}, for several keys. They are seldom independent: together they tend to name a row of one table. */
export function jointSpread(keys: readonly (readonly [Domain, Domain])[]): number {
  let product = 1
  let widest = 1
  let tableRows = 1
  for (const [a, b] of keys) {
    product *= keySpread(a, b)
    widest = Math.max(widest, keySpread(a, b))
    tableRows = Math.max(tableRows, Math.min(a.tableRows, b.tableRows))
  }
  return Math.max(widest, Math.min(product, tableRows))
}

/** The share of one side's rows that find a match among `otherRows` rows. */
export function matchedShare(keys: readonly (readonly [own: Domain, other: Domain])[], otherRows: number): number {
  const otherKeys = keys.reduce((product, [, other]) => product * (other.distinct ?? other.tableRows), 1)
  return Math.min(Math.min(otherRows, otherKeys) / jointSpread(keys), 1)
}

/** Nobody asks for the unmatched rows expecting none. */
export const unmatchedShare = (matched: number): number => Math.max(1 - matched, 0.1)
