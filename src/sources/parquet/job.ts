import { fail } from '../../core/errors.js'
import type { ScanContext } from '../../core/source.js'
import type { Job } from '../../core/task.js'
import type { ParquetRequest } from './request.js'

export type { Locator, ParquetFile, ParquetRequest, WantedColumn } from './request.js'

/** The job that reads these files' row groups on the threads, in order. `runJob` runs it outside a plan. */
export async function parquetJob(_request: ParquetRequest, _context: Pick<ScanContext, 'report'>): Promise<Job> {
  return fail('UNSUPPORTED', 'Parquet files cannot be read yet.')
}
