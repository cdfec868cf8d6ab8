import type { Plan, Scan } from '../core/plan.js'
import type { FileReading } from '../core/source.js'

export interface NodeStats {
  /** The rows that the node gave. */
  rows: number
  /** Time spent in the node itself, summed over threads. */
  ms: number
}

export interface ScanStats extends NodeStats {
  bytes: number
  /** The text that was sent, run-time join keys included. */
  query: string | undefined
  files?: FileReading['files']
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

  openScan(node: Scan, query: string | undefined): ScanStats {
    const stats = { rows: 0, ms: 0, bytes: 0, query }
    this.nodes.set(node, stats)
    this.scans.set(node, stats)
    return stats
  }
}
