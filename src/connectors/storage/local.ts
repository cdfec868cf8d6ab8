import { randomUUID } from 'node:crypto'
import type { Stats } from 'node:fs'
import { type FileHandle, link, mkdir, open, readdir, readFile, realpath, rename, stat, unlink } from 'node:fs/promises'
import { dirname, posix } from 'node:path'
import { sharedBuffer } from '../../core/allocator.js'
import { fail, throwIfCancelled } from '../../core/errors.js'
import { changedFile, shortFile } from './errors.js'
import { limiter } from './limiter.js'
import { diskError, errnoOf, isMissing } from './local-errors.js'
import { hasEnded, ownerTag } from './owner.js'
import type { Chunks, FileInfo, ListOptions, Storage } from './storage.js'

export const MAX_READ_BYTES = 2 ** 30
/** Shared by all queries, as the limit on open files is. */
const withDescriptor = limiter(64)

export class LocalStorage implements Storage {
  readonly isLocal = true

  constructor(private readonly signal: AbortSignal | undefined) {}

  async stat(path: string): Promise<FileInfo | undefined> {
    const stats = await this.attempt('read', path, () => unlessMissing(stat(path)))
    return stats?.isFile() ? infoOf(path, stats) : undefined
  }

  async list(directory: string, { recursive = false, after = '' }: ListOptions = {}): Promise<FileInfo[]> {
    const files: FileInfo[] = []
    const visit = async (folder: string, ancestors: readonly string[]): Promise<void> => {
      const real = await this.attempt('list', folder, () => unlessMissing(realpath(folder)))
      // A link to a folder above it would lead round in a circle.
      if (real === undefined || ancestors.includes(real)) return
      const names = (await this.attempt('list', folder, () => unlessMissing(readdir(folder)))) ?? []
      const visitEntry = async (name: string) => {
        const path = posix.join(folder, name)
        if (!recursive && path <= after) return
        const stats = await this.attempt('list', path, () => unlessMissing(stat(path)))
        if (stats?.isFile() && path > after) files.push(infoOf(path, stats))
        else if (recursive && stats?.isDirectory()) await visit(path, [...ancestors, real])
      }
      await Promise.all(names.map(visitEntry))
    }
    await visit(directory, [])
    return files.sort((a, b) => (a.path < b.path ? -1 : 1))
  }

  readFile(path: string): Promise<Uint8Array | undefined> {
    return withDescriptor(() => this.attempt('read', path, () => unlessMissing(readFile(path))))
  }

  readRange({ path, version }: Pick<FileInfo, 'path' | 'version'>, start: number, end: number): Promise<Uint8Array> {
    const read = async (file: FileHandle) => {
      const check = async () => {
        const stats = await file.stat()
        if (version !== undefined && version !== versionOf(stats)) throw changedFile(path)
        if (!(start >= 0 && start <= end && end <= stats.size)) throw shortFile(path, end)
      }
      await check()
      const bytes = new Uint8Array(sharedBuffer(end - start))
      for (let at = 0; at < bytes.length; ) {
        const { bytesRead } = await file.read(bytes, at, Math.min(bytes.length - at, MAX_READ_BYTES), start + at)
        if (bytesRead === 0) throw shortFile(path, end)
        at += bytesRead
      }
      await check()
      return bytes
    }
    return withDescriptor(() => this.attempt('read', path, () => withFile(path, read)))
  }

  async write(path: string, chunks: Chunks): Promise<number> {
    const { target, mode } = await this.attempt('write', path, async () => {
      const existing = await unlessMissing(stat(path))
      if (!existing) return { target: path, mode: undefined }
      if (!existing.isFile()) fail('SINK_FAILED', `Could not write ${path}: it is a folder or a device. Name a file.`)
      // A link keeps pointing at the file, and a private file stays private.
      return { target: await realpath(path), mode: existing.mode & 0o777 }
    })
    // Only a file that is streamed is unfinished for long, which makes the listing worth its time.
    if (Symbol.asyncIterator in chunks) await removeAbandoned(dirname(target))
    return this.publish(target, chunks, mode, async (temporary, size) => {
      await rename(temporary, target)
      return size
    })
  }

  createIfAbsent(path: string, bytes: Uint8Array): Promise<boolean> {
    // A rename would overwrite, and an exclusive open would show readers half a file.
    return this.publish(path, [bytes], undefined, (temporary) =>
      link(temporary, path).then(
        () => true,
        (error) => (errnoOf(error) === 'EEXIST' ? false : Promise.reject(error)),
      ),
    )
  }

  async remove(paths: readonly string[]): Promise<void> {
    const removeOne = (path: string) =>
      unlessMissing(unlink(path)).catch((error) => Promise.reject(diskError('remove', path, error)))
    await Promise.all(paths.map(removeOne))
  }

  /** Flushes the chunks to a hidden file beside `path`, which `place` then gives its name. */
  private async publish<Result>(
    path: string,
    chunks: Chunks,
    mode: number | undefined,
    place: (temporary: string, size: number) => Promise<Result>,
  ): Promise<Result> {
    const writing = <Value>(step: () => Promise<Value>) => this.attempt('write', path, step)
    const folder = dirname(path)
    const temporary = posix.join(folder, `.downdraft-${ownerTag()}-${randomUUID()}.tmp`)
    await writing(() => mkdir(folder, { recursive: true }))
    const file = await writing(() => open(temporary, 'wx', mode))
    try {
      if (mode !== undefined) await writing(() => file.chmod(mode))
      let size = 0
      for await (const chunk of chunks) {
        await writing(() => file.writeFile(chunk))
        size += chunk.length
      }
      await writing(() => file.sync())
      await writing(() => file.close())
      const result = await writing(() => place(temporary, size))
      // The file is in place for all to see, so a folder that cannot be flushed (as on Windows) is no failure.
      await withFile(folder, (handle) => handle.sync()).catch(() => {})
      return result
    } finally {
      await file.close().catch(() => {})
      await unlink(temporary).catch(() => {})
    }
  }

  private async attempt<Result>(
    action: Parameters<typeof diskError>[0],
    path: string,
    step: () => Promise<Result>,
  ): Promise<Result> {
    throwIfCancelled(this.signal)
    try {
      return await step()
    } catch (error) {
      throw diskError(action, path, error)
    }
  }
}

/** Removes what killed writers have left, which could otherwise fill the disk night by night. */
async function removeAbandoned(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => [])) {
    const owner = /^\.downdraft-(\w+)-[\da-f-]{36}\.tmp$/.exec(name)?.[1]
    if (owner && hasEnded(owner)) await unlink(posix.join(folder, name)).catch(() => {})
  }
}

/** Differs when the file is replaced or written to. */
export function versionOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino}-${size}-${mtimeMs}`
}

function infoOf(path: string, stats: Stats): FileInfo {
  return { path, size: stats.size, modifiedMs: Math.floor(stats.mtimeMs), version: versionOf(stats) }
}

function unlessMissing<Result>(step: Promise<Result>): Promise<Result | undefined> {
  return step.catch((error) => (isMissing(error) ? undefined : Promise.reject(error)))
}

async function withFile<Result>(path: string, use: (file: FileHandle) => Promise<Result>): Promise<Result> {
  const file = await open(path)
  try {
    return await use(file)
  } finally {
    await file.close()
  }
}
