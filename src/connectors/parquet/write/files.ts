import type { Batch } from '../../../core/column.js'
import { fail } from '../../../core/errors.js'
import type { NamedType } from '../../../core/types.js'
import type { Storage } from '../../storage/storage.js'
import type { FilesOptions, WrittenFile } from './options.js'

/** Writes rows to as many files as their partitions and size need, and none for no rows. A failure removes them all. */
export async function writeParquetFiles(
  _storage: Storage,
  _columns: readonly NamedType[],
  _batches: AsyncIterable<Batch>,
  _options: FilesOptions,
): Promise<WrittenFile[]> {
  return fail('UNSUPPORTED', 'Parquet files cannot be written yet.')
}
