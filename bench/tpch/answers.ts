// Results as arrays of rows that can be compared across engines. Decimals are exact text unless numbers are asked for.
import { DuckDBDateValue, DuckDBDecimalValue, type DuckDBResultReader } from '@duckdb/node-api'
import type { DataFrame } from 'downdraft'

type DecimalForm = 'string' | 'number'

export const ourRows = (frame: DataFrame, decimal: DecimalForm = 'string'): unknown[][] =>
  frame.toRows({ decimal, temporal: 'string' }).map(Object.values)

export const duckdbRows = (reader: DuckDBResultReader, decimal: DecimalForm = 'string'): unknown[][] =>
  reader.getRows().map((row) =>
    row.map((value) => {
      if (value instanceof DuckDBDecimalValue) return decimal === 'string' ? String(value) : value.toDouble()
      if (value instanceof DuckDBDateValue) return String(value)
      return typeof value === 'bigint' ? Number(value) : value
    }),
  )
