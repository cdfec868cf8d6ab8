import type { StorageOptions } from '../connectors/storage/storage.js'
import { fail } from '../core/errors.js'
import { isNested, type Schema } from '../core/types.js'
import type { CsvSettings } from '../sources/csv/table.js'
import { filesIdentity, identified } from '../sources/identity.js'
import { checkBoolean, checkInteger, checkOptions, checkString, invalid } from './arguments.js'
import { checkSeparator } from './csv-options.js'
import { frameOf, type LazyFrame } from './lazy-frame.js'
import type { UntypedRow } from './types/values.js'
import { columnsOfSchema } from './values/from-js.js'

/** The options of `scanCsv`. */
export interface ScanCsvOptions {
  /** Types for some or all columns, by name, in place of those that would be inferred. */
  readonly schema?: Schema | undefined
  /** By default, whichever of comma, semicolon, tab and bar the file uses. */
  readonly separator?: string | undefined
  /** By default `"`. With `null`, nothing is quoted. */
  readonly quoteChar?: string | null | undefined
  /** With `false`, the first row is data, and the columns are `column_1`, `column_2`, ... */
  readonly hasHeader?: boolean | undefined
  /** How many lines come before the header. By default, a title is looked for. */
  readonly skipRows?: number | undefined
  /** Whether to leave out rows of nothing but separators, or to read them as nulls. */
  readonly skipEmptyRows?: boolean | undefined
  /** What stands for null, beside an empty field. */
  readonly nullValues?: string | readonly string[] | undefined
  /** Whether numbers are written as `1,5`. By default, as the first rows show. */
  readonly decimalComma?: boolean | undefined
  /** How many rows decide the types: 10,000 by default, and all with `null`. */
  readonly inferSchemaLength?: number | null | undefined
  /** With `false`, ISO 8601 dates and times stay text. */
  readonly tryParseDates?: boolean | undefined
  /** Drops a row's extra fields and reads its missing ones as null, instead of failing. */
  readonly truncateRaggedLines?: boolean | undefined
  /** A label that `TextDecoder` knows, such as `windows-1252`. By default UTF-8. */
  readonly encoding?: string | undefined
  /** With `false`, the apostrophe that `sinkCsv` puts before a formula stays. */
  readonly unescapeFormulas?: boolean | undefined
  /** With `false`, folders such as `day=2025-01-31` give no columns. */
  readonly hivePartitioning?: boolean | undefined
  /** How to reach `s3://` files. */
  readonly storage?: StorageOptions | undefined
}

const FLAGS = [
  'hasHeader',
  'skipEmptyRows',
  'decimalComma',
  'tryParseDates',
  'truncateRaggedLines',
  'unescapeFormulas',
  'hivePartitioning',
] as const
const OTHERS = [
  'schema',
  'separator',
  'quoteChar',
  'skipRows',
  'nullValues',
  'inferSchemaLength',
  'encoding',
  'storage',
] as const
const DEFAULT_INFERRED_ROWS = 10_000

function checkEncoding(label: string): string {
  try {
    return new TextDecoder(label).encoding
  } catch {
    return invalid('"encoding"', 'the name of one, such as utf-8, utf-16le or windows-1252', label)
  }
}

function settingsOf(options: ScanCsvOptions): CsvSettings {
  checkOptions('scanCsv', options, [...OTHERS, ...FLAGS])
  for (const flag of FLAGS) if (options[flag] !== undefined) checkBoolean(`"${flag}"`, options[flag])
  const { separator, quoteChar = '"', skipRows, inferSchemaLength = DEFAULT_INFERRED_ROWS } = options
  if (separator !== undefined) checkSeparator(separator)
  if (
    quoteChar !== null &&
    (!/^[!-~]$/.test(checkString('"quoteChar"', quoteChar)) || (separator ?? ',;|').includes(quoteChar))
  ) {
    invalid('"quoteChar"', 'null or one ASCII character that is no separator', quoteChar)
  }
  const stated = columnsOfSchema(options.schema ?? {})
  const nested = stated.find(({ type }) => isNested(type))
  if (nested) fail('UNSUPPORTED', `A CSV holds no ${nested.type.kind}. Read "${nested.name}" as a string.`)
  return {
    stated: new Map(stated.map(({ name, type }) => [name, type])),
    separator: separator?.charCodeAt(0),
    quote: quoteChar?.charCodeAt(0),
    hasHeader: options.hasHeader ?? true,
    skipRows: skipRows === undefined ? undefined : checkInteger('"skipRows"', skipRows, 0),
    skipEmptyRows: options.skipEmptyRows,
    nullValues: [options.nullValues ?? []].flat().map((word) => checkString('Each of "nullValues"', word)),
    decimalComma: options.decimalComma,
    inferSchemaLength:
      inferSchemaLength === null ? Infinity : checkInteger('"inferSchemaLength"', inferSchemaLength, 1),
    tryParseDates: options.tryParseDates ?? true,
    truncateRaggedLines: options.truncateRaggedLines ?? false,
    encoding: checkEncoding(options.encoding ?? 'utf-8'),
    unescapeFormulas: options.unescapeFormulas ?? true,
    hivePartitioning: options.hivePartitioning ?? true,
    storage: options.storage,
  }
}

/**
 * A frame over CSV files on disk or on S3: a path, a folder, a glob or a list of them. A column gets a type only if that
 * keeps its values intact. `scanCsv<Row>(...)` states the row type.
 */
export function scanCsv<Row = UntypedRow>(
  source: string | URL | readonly (string | URL)[],
  options: ScanCsvOptions = {},
): LazyFrame<Row> {
  const paths = [source].flat().map((path) => checkString('A path of scanCsv', path instanceof URL ? path.href : path))
  if (paths.length === 0) invalid('The paths of scanCsv', 'at least one', source)
  const settings = settingsOf(options)
  return frameOf(
    identified(filesIdentity('csv', paths, settings), async (run) =>
      (await import('../sources/csv/table.js')).csvTable(paths, settings, run),
    ),
  )
}
