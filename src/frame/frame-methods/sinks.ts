import type { RunOptions } from '../../core/source.js'
import type { SinkCsvOptions, SinkCsvResult } from '../../sinks/csv.js'
import type { SinkParquetOptions, SinkParquetResult } from '../../sinks/parquet.js'
import type { Sink } from '../../sinks/sink.js'
import { checkSinkCsvOptions } from '../csv-options.js'
import type { Recipe } from '../recipe.js'
import { prepare, stream } from '../run.js'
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
}
