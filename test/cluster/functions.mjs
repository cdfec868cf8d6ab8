// The functions that the tests' workers register.
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'

export const double = (value) => value * 2
export const addUp = (total, value) => total + value
export const emptyList = () => []
export const remember = (seen, value) => [...seen, value]
export const countOf = (seen) => seen.length

/** Each value is a path. Notes the call there. */
export function note(path) {
  appendFileSync(path, '.')
  return path
}

/** Each value is a path or ''. The first process to get a path writes its id there, and waits to be killed. */
export async function hangOnce(paths) {
  const path = [...paths].find(Boolean)
  if (path && !existsSync(path)) {
    writeFileSync(path, String(process.pid))
    await new Promise(() => {})
  }
  return paths
}

export function explode(value) {
  throw new Error(`no good: ${value}`)
}

export const functions = { double, addUp, emptyList, remember, countOf, note, hangOnce, explode }
export default { functions, lostAfter: process.env.LOST_AFTER }
