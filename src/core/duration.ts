/** A parsed duration such as `'1mo3d'`. Months and days are calendar steps; the rest is exact. */
export interface Duration {
  readonly months: number
  readonly days: number
  readonly nanoseconds: bigint
}
