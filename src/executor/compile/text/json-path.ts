import { isValid } from '../../../core/bitmap.js'
import { BytesBuilder } from '../../../core/bytes-builder.js'
import { constantText } from '../../../core/expr.js'
import { type JsonSelector, type JsonStep, parseJsonPath } from '../../../core/json-path.js'
import { types } from '../../../core/types.js'
import type { Lowerings } from '../lowering.js'
import { textReader } from './js-text.js'
import { JsonDocument } from './json-document.js'
import { flat } from './spans.js'

const NONE = -1

function selected(json: JsonDocument, node: number, selector: JsonSelector): number[] {
  if (selector.kind === 'all') return json.children(node)
  if (selector.kind === 'name' || !json.isArray(node)) return []
  const items = json.children(node)
  if (selector.kind === 'index') return items.at(selector.index) === undefined ? [] : [items.at(selector.index)!]
  return items.slice(selector.start, selector.end).filter((_, i) => i % selector.step === 0)
}

/** The first node that the steps from `depth` on lead to. `barren` holds the searches that came to nothing. */
function follow(
  json: JsonDocument,
  node: number,
  steps: readonly JsonStep[],
  depth: number,
  barren?: Set<number>,
): number {
  if (node === NONE || depth === steps.length) return node
  const { descends, selectors } = steps[depth]!
  const last = descends ? json.after(node) : node + 1
  for (let parent = node; parent < last; parent++) {
    if (descends) {
      barren ??= new Set()
      const search = parent * steps.length + depth
      if (barren.has(search)) {
        parent = json.after(parent) - 1
        continue
      }
      barren.add(search)
    }
    for (const selector of selectors) {
      if (selector.kind === 'name') {
        const found = follow(json, json.member(parent, selector.name, selector.bytes), steps, depth + 1, barren)
        if (found !== NONE) return found
        continue
      }
      for (const child of selected(json, parent, selector)) {
        const found = follow(json, child, steps, depth + 1, barren)
        if (found !== NONE) return found
      }
    }
  }
  return NONE
}

export const jsonPaths: Lowerings<'str.jsonPathMatch'> = {
  'str.jsonPathMatch'({ args }) {
    const constant = constantText(args[1])
    let path = constant ?? '$'
    let steps = parseJsonPath(path)
    return {
      explain: () => ['INVALID_VALUE', 'the path is no supported JSONPath. Write it like "$.items[0].name"'],
      columns([column, paths], { length, arena, validity, reject }) {
        const { data, offsets } = flat(column!, arena)
        const readPath = constant === undefined ? textReader(flat(paths!, arena)) : undefined
        const [json, out] = [new JsonDocument(data), new BytesBuilder(types.string, length)]
        for (let row = 0; row < length; row++) {
          if (readPath && readPath(row) !== path) {
            path = readPath(row)
            steps = parseJsonPath(path)
          }
          if (steps === undefined) reject(row)
          const readable = steps && isValid(validity, row) && json.read(offsets[row]!, offsets[row + 1]!)
          const node = readable ? follow(json, 0, steps!, 0) : NONE
          if (node === NONE) out.appendNull()
          else json.write(node, out)
        }
        return out.finish()
      },
    }
  },
}
