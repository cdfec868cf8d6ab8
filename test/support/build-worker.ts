import { execFileSync } from 'node:child_process'

export default function buildWorker() {
  execFileSync(process.execPath, ['scripts/build.mjs', '--worker'], { stdio: 'inherit' })
}
