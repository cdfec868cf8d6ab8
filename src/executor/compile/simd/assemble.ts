import compile from 'watr/compile'
import { scratchMemory } from '../../scratch.js'

/** The exports of a module with these functions, which works on this thread's scratch memory. */
export function assemble<Exports>(functions: string): Exports {
  const bytes = compile(`(module (import "scratch" "memory" (memory 1 65536 shared)) ${functions})`)
  const module = new WebAssembly.Module(bytes as Uint8Array<ArrayBuffer>)
  return new WebAssembly.Instance(module, { scratch: { memory: scratchMemory } }).exports as Exports
}
