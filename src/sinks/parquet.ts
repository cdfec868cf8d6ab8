import type { Compression } from '../connectors/parquet/write/options.js'
import type { StorageOptions } from '../connectors/storage/storage.js'
import { fail } from '../core/errors.js'
import type { RunOptions } from '../core/source.js'
import type { Sink } from './sink.js'

/** The options of `sinkParquet`. */
export interface SinkParquetOptions<Name extends string = string> extends RunOptions {
  readonly compression?: Compression | undefined
  readonly partitionBy?: Name | readonly Name[] | undefined
  readonly storage?: StorageOptions | undefined
}

/** What `sinkParquet` wrote. */
export interface SinkParquetResult {
  readonly rows: number
}

export const sinkParquet: Sink<SinkParquetOptions, SinkParquetResult> = () =>
  fail('UNSUPPORTED', 'Parquet files cannot be written yet.')
