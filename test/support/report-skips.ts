import type { Reporter } from 'vitest/node'

/** Lists each skipped test with its reason. With DOWNDRAFT_FORBID_SKIPS, any skip fails the run. */
export const reportSkips: Reporter = {
  onTestRunEnd(modules) {
    const forbidden = Boolean(process.env.DOWNDRAFT_FORBID_SKIPS)
    for (const test of modules.flatMap((module) => [...module.children.allTests()])) {
      const result = test.result()
      if (result.state !== 'skipped' || !(forbidden || result.note)) continue
      console.error(
        `Skipped: ${test.module.relativeModuleId} > ${test.fullName}\n  ${result.note ?? 'No reason given.'}`,
      )
      if (forbidden) process.exitCode = 1
    }
  },
}
