import type { Batch } from '../../core/column.js'
import { nullColumn } from '../../core/column-scalars.js'
import { foldTree } from '../../core/tree.js'
import type { Arena } from '../scratch.js'
import { broadcast, ColumnStage } from './column-stage.js'
import type { ColumnsNode, InputNode, KernelNode, LiteralNode, Node, ParameterNode } from './graph.js'
import type { KernelPlan } from './kernel.js'
import { KernelStage } from './kernel-stage.js'
import type { Result, Run, Stage } from './stage.js'

/** Longer loops gain little from fusing, run out of registers, and are slow to compile. */
const MAX_KERNEL_NODES = 64

interface Place {
  readonly height: number
  /** How often the way here leads from a kernel into a column function. */
  readonly phase: number
}

/** The computed nodes, arguments first, in runs of column functions and of nodes that can share a loop. */
function schedule(roots: readonly Node[]): (readonly [ColumnsNode[], KernelNode[]])[] {
  const places = new Map<Node, Place>()
  const placeOf = (node: Node, args: Place[]): Place => {
    let [height, phase] = [0, 0]
    for (const [i, arg] of args.entries()) {
      height = Math.max(height, arg.height + 1)
      phase = Math.max(phase, arg.phase + Number(node.kind === 'columns' && node.args[i]!.kind === 'kernel'))
    }
    return { height, phase }
  }
  for (const root of roots) foldTree<Node, Place>(root, (node) => node.args, placeOf, places)

  const phases: [ColumnsNode[], KernelNode[]][] = []
  const visit = (node: Node) => {
    const { phase } = places.get(node)!
    phases[phase] ??= [[], []]
    if (node.kind === 'columns') phases[phase][0].push(node)
    if (node.kind === 'kernel') phases[phase][1].push(node)
  }
  // With the tallest argument first, few results wait for their use.
  const tallestFirst = (node: Node) => node.args.toSorted((a, b) => places.get(b)!.height - places.get(a)!.height)
  const done = new Map<Node, void>()
  for (const root of roots) foldTree<Node, void>(root, tallestFirst, visit, done)
  return phases
}

function planOf(nodes: readonly KernelNode[], needed: ReadonlySet<Node>): KernelPlan {
  const seen = new Set<Node>(nodes)
  const constants: (LiteralNode | ParameterNode)[] = []
  const inputs: Node[] = []
  for (const node of nodes) {
    for (const arg of node.args) {
      if (seen.has(arg)) continue
      seen.add(arg)
      if (arg.kind === 'literal' || arg.kind === 'parameter') constants.push(arg)
      else inputs.push(arg)
    }
  }
  return { constants, inputs, nodes, outputs: nodes.filter((node) => needed.has(node)) }
}

/** Computes nodes on batches, in as few loops as it can. Failures are part of the results. */
export class Program {
  readonly #roots: readonly Node[]
  readonly #stages: Stage[] = []

  constructor(roots: readonly Node[], kernelNodes = MAX_KERNEL_NODES) {
    this.#roots = roots
    const needed = new Set(roots)
    for (const [functions, nodes] of schedule(roots).reverse()) {
      for (let end = nodes.length; end > 0; end -= kernelNodes) {
        const plan = planOf(nodes.slice(Math.max(end - kernelNodes, 0), end), needed)
        for (const input of plan.inputs) needed.add(input)
        this.#stages.push(new KernelStage(plan))
      }
      for (const node of functions.reverse()) {
        for (const arg of node.args) needed.add(arg)
        this.#stages.push(new ColumnStage(node))
      }
    }
    this.#stages.reverse()
  }

  run({ length, columns }: Batch, arena: Arena): Result[] {
    if (length === 0) return this.#roots.map(({ type }) => ({ column: nullColumn(type, 0), failed: undefined }))
    const results = new Map<Node, Result>()
    const run: Run = {
      length,
      arena,
      set: (node, result) => results.set(node, result),
      resultOf(node) {
        if (!results.has(node)) {
          const column = node.kind === 'literal' ? broadcast(node, length) : columns[(node as InputNode).position]!
          results.set(node, { column, failed: undefined })
        }
        return results.get(node)!
      },
    }
    for (const stage of this.#stages) stage.run(run)
    return this.#roots.map((root) => run.resultOf(root))
  }
}
