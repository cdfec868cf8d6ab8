/** Folds every value of every row into totals that do not depend on row order. */
export function totals(
  rows: Iterable<Record<string, unknown>>,
  cents: (price: unknown) => number,
  milliseconds: (at: unknown) => number = Number,
) {
  const sum = { rows: 0, id: 0, size: 0, ratio: 0, nulls: 0, price: 0, buy: 0, at: 0, text: 0 }
  for (const row of rows) {
    sum.rows++
    sum.id += Number(row.id)
    sum.size += Number(row.size)
    sum.ratio += Number(row.ratio)
    sum.nulls += Number(row.ratio === null)
    sum.price += cents(row.price)
    sum.buy += Number(row.buy)
    sum.at += milliseconds(row.at) / 1000
    for (const character of `${row.symbol}${row.note}`) sum.text += character.charCodeAt(0)
  }
  return sum
}
