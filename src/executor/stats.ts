import { type Failure, scanEvents } from '../core/diagnostics.js'
import type { Plan, Scan } from '../core/plan.js'
import type { FileReading } from '../core/source.js'

export interface NodeStats {
  /** The rows that the node gave. */
  rows: number
  /** Time spent in the node itself, summed over threads. */
  ms: number
  /** What the node wrote to disk for want of memory. */
  spilledBytes?: number
}

export interface ScanStats extends NodeStats {
  bytes: number
  /** The text that was sent, run-time join keys included. */
  query: string | undefined
  files?: FileReading['files']
  /** About how many rows it will give, where opening it told. */
  expectedRows?: number | undefined
  /** What has really been read, where `rows` or `bytes` were counted ahead. */
  soFar?: () => { readonly rows: number; readonly bytes: number }
  /** Publishes the scan's outcome. Only the first call counts. */
  close(failure?: Failure): void
}

/** What a run measured. A node that never ran, or that was fused into the one above it, has no entry. */
export class RunStats {
  readonly nodes = new Map<Plan, NodeStats>()
  /** In the order in which they were opened. Each is also in `nodes`. */
  readonly scans = new Map<Scan, ScanStats>()

  add(node: Plan, rows: number, ms: number): void {
    const stats = this.nodes.get(node)
    if (stats === undefined) {
      this.nodes.set(node, { rows, ms })
    } else {
      stats.rows += rows
      stats.ms += ms
    }
  }

  addSpilled(node: Plan, bytes: number): void {
    this.add(node, 0, 0)
    const stats = this.nodes.get(node)!
    stats.spilledBytes = (stats.spilledBytes ?? 0) + bytes
  }

  openScan(node: Scan, query: string | undefined): ScanStats {
    const publish = scanEvents.start({ source: node.table.name, query })
    const stats: ScanStats = {
      rows: 0,
      ms: 0,
      bytes: 0,
      query,
      close(failure) {
        stats.close = () => {}
        publish({ rows: stats.rows, bytes: stats.bytes, ms: stats.ms }, failure)
      },
    }
    this.nodes.set(node, stats)
    this.scans.set(node, stats)
    return stats
  }
}
