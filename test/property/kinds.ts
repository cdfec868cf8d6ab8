/** A family of types that the same functions accept. Values are written as text that SQL can cast. */
export interface Kind {
  /** The widest DuckDB type of the family. */
  readonly duckdb: string
  /** JS source for a value. */
  code(text: string): string
  /** Makes DuckDB's text for a value and that of `toRows()` comparable. */
  canonical(text: string): string | number
}

const same = (text: string) => text
const quoted = (text: string) => JSON.stringify(text)
const withoutTrailingZeros = (text: string) => text.replace(/(\.\d*?)0+$/, '$1').replace(/\.$/, '')
const clock = (text: string) => withoutTrailingZeros(text.replace('T', ' ').replace(/(Z|\+00(:00)?)$/, ''))
const float = (text: string) => Number(text.replace(/^(-?)inf$/, '$1Infinity'))

export const kinds = {
  int: {
    duckdb: 'bigint',
    code: (text) => (Number.isSafeInteger(Number(text)) ? text : `${text}n`),
    canonical: same,
  },
  float: { duckdb: 'double', code: same, canonical: float },
  float32: { duckdb: 'float', code: same, canonical: (text) => Math.fround(float(text)) },
  decimal: { duckdb: 'decimal(38, 6)', code: quoted, canonical: withoutTrailingZeros },
  boolean: { duckdb: 'boolean', code: same, canonical: same },
  string: { duckdb: 'varchar', code: quoted, canonical: same },
  binary: {
    duckdb: 'blob',
    code: (text) => `new Uint8Array([${[...Buffer.from(text.replaceAll('\\x', ''), 'hex')]}])`,
    canonical: same,
  },
  date: { duckdb: 'date', code: (text) => `date('${text}')`, canonical: same },
  time: { duckdb: 'time', code: quoted, canonical: clock },
  datetime: { duckdb: 'timestamp', code: (text) => `datetime('${text}')`, canonical: clock },
  instant: { duckdb: 'timestamptz', code: (text) => `datetime('${text}')`, canonical: clock },
} satisfies Record<string, Kind>

export type KindName = keyof typeof kinds

export const KINDS = Object.keys(kinds) as KindName[]

export const sqlText = (text: string) => `'${text.replaceAll("'", "''")}'`
export const sqlName = (name: string) => `"${name.replaceAll('"', '""')}"`
