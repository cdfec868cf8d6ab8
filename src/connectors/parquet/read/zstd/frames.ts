import { dataViewOf } from '../../../../core/copy-bytes.js'
import { type Arena, scratchView, withArena } from '../../../../executor/scratch.js'
import { invalid } from './fse.js'
import { LiteralReader } from './literals.js'
import { SequenceRunner } from './sequences.js'

const MAGIC = 0xfd2f_b528
const SKIPPABLE = 0x184d_2a5
const [RAW, REPEATED, COMPRESSED] = [0, 1, 2]

/** Gives the bytes after the frame, and the address after its output. */
function expandFrame(input: Uint8Array, out: number, outEnd: number, arena: Arena): [rest: Uint8Array, to: number] {
  const view = dataViewOf(input)
  const flags = view.getUint8(4)
  const [isOneSegment, sizeCode] = [(flags >> 5) & 1, flags >> 6]
  let at = 6 - isOneSegment + ((1 << (flags & 3)) >> 1) + (sizeCode ? 1 << sizeCode : isOneSegment)
  let to = out
  const [literals, sequences] = [new LiteralReader(arena), new SequenceRunner(out, outEnd, arena)]
  for (let header = 0; (header & 1) === 0; ) {
    header = view.getUint16(at, true) | (view.getUint8(at + 2) << 16)
    const [kind, size, start] = [(header >> 1) & 3, header >> 3, at + 3]
    at = start + (kind === REPEATED ? 1 : size)
    const block = at > input.length ? invalid() : input.subarray(start, at)
    if (kind === COMPRESSED) {
      const [bytes, rest] = literals.read(block)
      to = sequences.run(rest, bytes, to)
      continue
    }
    const target = to + size > outEnd || kind > COMPRESSED ? invalid() : scratchView<Uint8Array>(Uint8Array, to, size)
    if (kind === RAW) arena.copyInto(target, block)
    else target.fill(block[0]!)
    to += size
  }
  const checksumBytes = flags & 4
  return [input.subarray(at + checksumBytes), to]
}

/** Decompresses frames in scratch memory to the addresses from `out` to `outEnd`, and gives the bytes written. */
export function unzstd(input: Uint8Array, out: number, outEnd: number): number {
  let [rest, to] = [input, out]
  while (rest.length > 0) {
    const view = dataViewOf(rest)
    const magic = view.getUint32(0, true)
    if (magic >>> 4 === SKIPPABLE) rest = rest.subarray(8 + view.getUint32(4, true))
    else [rest, to] = magic === MAGIC ? withArena((arena) => expandFrame(rest, to, outEnd, arena)) : invalid()
  }
  return to - out
}
