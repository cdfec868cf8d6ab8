import type { RunOptions } from '../../core/source.js'
import type { SinkCsvOptions, SinkCsvResult } from '../../sinks/csv.js'
import type { SinkDeltaResult } from '../../sinks/delta/options.js'
import type { SinkIpcOptions, SinkIpcResult } from '../../sinks/ipc.js'
import type { SinkNdjsonOptions, SinkNdjsonResult } from '../../sinks/ndjson.js'
import type { SinkParquetOptions, SinkParquetResult } from '../../sinks/parquet.js'
import type { Sink } from '../../sinks/sink.js'
import { checkChoice, checkOptions } from '../arguments.js'
import { checkSinkCsvOptions } from '../csv-options.js'
import type { SinkDeltaOptions } from '../delta-writing/index.js'
import type { Recipe } from '../recipe.js'
import { prepare, RUN_OPTIONS, stream } from '../run.js'
import { checkSinkParquetOptions } from '../sink-parquet-options.js'
import type { ColumnName } from '../types/exprs.js'
import { FoldingMethods } from './folding.js'

/** Streams a query into a sink, which is loaded on first use. */
async function drain<Target, Options extends RunOptions, Result>(
  recipe: Recipe,
  target: Target,
  options: Options,
  load: () => Promise<Sink<Options, Result, Target>>,
): Promise<Result> {
  const query = await prepare(recipe, options)
  const sink = await load()
  return sink(target, query.columns, stream(query, options), options)
}

/** The methods of a frame that run it and write its rows somewhere. */
export abstract class SinkMethods<out Row> extends FoldingMethods<Row> {
  /** Streams the rows into a Parquet file, which appears whole or not at all, or with `partitionBy` into a folder. */
  async sinkParquet<Own>(
    this: { readonly '~row': Own } & SinkMethods<unknown>,
    uri: string,
    options: SinkParquetOptions<ColumnName<Own>> = {},
  ): Promise<SinkParquetResult> {
    checkSinkParquetOptions(options)
    return drain(this.recipe, uri, options, async () => (await import('../../sinks/parquet.js')).sinkParquet)
  }

  /**
   * Streams the rows into a CSV file, which appears whole or not at all. Text that a spreadsheet would run as a formula
   * gets a leading apostrophe, which `scanCsv` takes off again.
   */
  async sinkCsv(uri: string, options: SinkCsvOptions = {}): Promise<SinkCsvResult> {
    return drain(
      this.recipe,
      uri,
      checkSinkCsvOptions(options),
      async () => (await import('../../sinks/csv.js')).sinkCsv,
    )
  }

  /** Writes the rows to a Delta Lake table in one atomic commit, and creates the table where there is none. */
  async sinkDelta<Own>(
    this: { readonly '~row': Own } & SinkMethods<unknown>,
    uri: string,
    options: SinkDeltaOptions<ColumnName<Own>> = {},
  ): Promise<SinkDeltaResult> {
    return (await import('../delta-writing/calls.js')).sinkTable(this.recipe, uri, options)
  }

  /** Streams the rows into an Arrow IPC file, which appears whole or not at all. */
  async sinkIpc(uri: string, options: SinkIpcOptions = {}): Promise<SinkIpcResult> {
    const { format = 'file' } = checkOptions('sinkIpc', options, ['format', 'storage', ...RUN_OPTIONS])
    checkChoice('"format"', format, ['file', 'stream'])
    return drain(this.recipe, uri, options, async () => (await import('../../sinks/ipc.js')).sinkIpc)
  }

  /** Streams the rows into a file of one JSON object a line, which appears whole or not at all. A `.gz` is gzipped. */
  async sinkNdjson(uri: string, options: SinkNdjsonOptions = {}): Promise<SinkNdjsonResult> {
    checkOptions('sinkNdjson', options, ['storage', ...RUN_OPTIONS])
    return drain(this.recipe, uri, options, async () => (await import('../../sinks/ndjson.js')).sinkNdjson)
  }
}
