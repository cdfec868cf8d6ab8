/**
 * Where a cache keeps its bytes. A `Map` is one. A store may forget any entry at any time, and what it forgets is
 * fetched again. Keys hold only letters, digits and hyphens.
 */
export interface CacheStore {
  /** Exactly the bytes that were last set, or nothing. */
  get(key: string): Uint8Array | null | undefined | Promise<Uint8Array | null | undefined>
  /** Keeps the bytes whole or not at all. They may be kept without a copy, since nothing changes them. */
  set(key: string, bytes: Uint8Array): unknown
  /** Forgets an entry, if there is one. */
  delete(key: string): unknown
}

/** About what an entry costs beside its bytes. */
const ENTRY_BYTES = 256

/** Forgets the entries that were used longest ago. */
export class MemoryStore implements CacheStore {
  private readonly entries = new Map<string, Uint8Array>()
  private size = 0

  constructor(private readonly maxBytes = 2 ** 30) {}

  get(key: string): Uint8Array | undefined {
    const bytes = this.entries.get(key)
    if (bytes) this.set(key, bytes)
    return bytes
  }

  set(key: string, bytes: Uint8Array): void {
    this.delete(key)
    if (bytes.length + ENTRY_BYTES > this.maxBytes) return
    this.entries.set(key, bytes)
    this.size += bytes.length + ENTRY_BYTES
    for (const oldest of this.entries.keys()) {
      if (this.size <= this.maxBytes) break
      this.delete(oldest)
    }
  }

  delete(key: string): void {
    const bytes = this.entries.get(key)
    if (this.entries.delete(key)) this.size -= bytes!.length + ENTRY_BYTES
  }
}
