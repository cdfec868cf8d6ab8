import { fail, messageOf } from '../../core/errors.js'
import type { Scalar } from '../../core/scalar.js'
import type { DataType, NamedType } from '../../core/types.js'
import { type Bound, valueSet } from '../../pushdown/analysis/value-set.js'
import { holds, type Region, without } from '../cache/region.js'

export const FORMAT_VERSION = 1

export interface CachedFile {
  /** Below the query's `data` folder. */
  readonly path: string
  /** A value of each partition column that lies in the file's partition. */
  readonly values: readonly Scalar[]
}

/** One fetch. Its files hold every row that its region had, so a partition without a file is empty. */
export interface Fill {
  readonly fetchedAt: number
  readonly region: Region
  readonly files: readonly CachedFile[]
}

export interface Manifest {
  /** Their regions do not overlap. */
  readonly fills: readonly Fill[]
  /** Files that no fill names, each with the time when that was first seen. */
  readonly unused: readonly (readonly [path: string, since: number])[]
}

/** What a manifest is about. */
export interface Subject {
  readonly fingerprint: string
  readonly columns: readonly NamedType[]
  readonly partitionBy: readonly NamedType[]
}

function trimmed(fill: Fill, removed: Region): Fill {
  const files = fill.files.filter(({ values }) => !holds(removed, values))
  return { ...fill, region: without(fill.region, removed), files }
}

/** Where fills overlap, the one that began later counts. One from the future has a wrong clock, and gives way. */
export function withFill(fills: readonly Fill[], added: Fill, now: number): Fill[] {
  const isNewer = ({ fetchedAt }: Fill) => fetchedAt > added.fetchedAt && fetchedAt <= now
  const newer = fills.filter(isNewer)
  const older = fills.filter((fill) => !isNewer(fill)).map((fill) => trimmed(fill, added.region))
  const own = trimmed(
    added,
    newer.flatMap(({ region }) => region),
  )
  return [...older, own, ...newer].filter(({ region }) => region.length > 0)
}

type Stored = string | boolean | null
type StoredBound = readonly [value: Stored, inclusive: boolean] | null

interface StoredManifest extends Subject, Pick<Manifest, 'unused'> {
  readonly version: number
  readonly fills: readonly {
    readonly fetchedAt: number
    readonly region: readonly (readonly { hasNull: boolean; intervals: (readonly [StoredBound, StoredBound])[] }[])[]
    readonly files: readonly { readonly path: string; readonly values: readonly Stored[] }[]
  }[]
}

const store = (value: Scalar): Stored => (typeof value === 'bigint' ? String(value) : (value as Stored))
const load = (value: Stored, type: DataType): Scalar =>
  typeof value === 'string' && type.kind !== 'string' ? BigInt(value) : value
const storeBound = (bound: Bound | undefined): StoredBound => (bound ? [store(bound.value), bound.inclusive] : null)
const loadBound = (bound: StoredBound, type: DataType): Bound | undefined =>
  bound ? { value: load(bound[0], type), inclusive: bound[1] } : undefined

export function encodeManifest({ fills, unused }: Manifest, subject: Subject): Uint8Array {
  const stored: StoredManifest = {
    version: FORMAT_VERSION,
    ...subject,
    fills: fills.map(({ fetchedAt, region, files }) => ({
      fetchedAt,
      region: region.map((box) =>
        box.map(({ hasNull, intervals }) => ({
          hasNull,
          intervals: intervals.map(({ low, high }) => [storeBound(low), storeBound(high)] as const),
        })),
      ),
      files: files.map(({ path, values }) => ({ path, values: values.map(store) })),
    })),
    unused,
  }
  return Buffer.from(JSON.stringify(stored))
}

/** Reads one of the cache's JSON files. */
export function decodeVersioned<Content, Result>(
  bytes: Uint8Array,
  path: string,
  read: (content: Content) => Result,
): Result {
  let version: unknown
  try {
    const content = JSON.parse(new TextDecoder().decode(bytes))
    version = content.version
    if (version === FORMAT_VERSION) return read(content)
  } catch (cause) {
    fail('SOURCE_FAILED', `The cache file ${path} is damaged (${messageOf(cause)}). Remove its folder.`, cause)
  }
  const problem = `The cache file ${path} has format version ${version}, and this release reads ${FORMAT_VERSION}`
  return fail('UNSUPPORTED', `${problem}. Upgrade downdraft, or cache in another folder.`)
}

export function decodeManifest(bytes: Uint8Array, path: string, { fingerprint, partitionBy }: Subject): Manifest {
  const typeAt = (position: number) => partitionBy[position]!.type
  return decodeVersioned(bytes, path, (stored: StoredManifest) => {
    if (stored.fingerprint !== fingerprint) fail('INVALID_VALUE', 'it belongs to another query')
    const fills = stored.fills.map(({ fetchedAt, region, files }) => ({
      fetchedAt,
      region: region.map((box) =>
        partitionBy.map(({ type }, i) => {
          const { intervals, hasNull } = box[i]!
          const bounds = intervals.map(([low, high]) => ({ low: loadBound(low, type), high: loadBound(high, type) }))
          return valueSet(type, bounds, hasNull)
        }),
      ),
      files: files.map((file) => {
        if (file.path.split(/[/\\]/).includes('..')) fail('INVALID_VALUE', 'it names a file outside its folder')
        return { path: file.path, values: file.values.map((value, i) => load(value, typeAt(i))) }
      }),
    }))
    return { fills, unused: [...stored.unused] }
  })
}
