import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import { reportSkips } from './test/support/report-skips.js'

export default defineConfig({
  resolve: {
    alias: [
      { find: /^downdraft$/, replacement: fileURLToPath(new URL('src/index.ts', import.meta.url)) },
      { find: /^downdraft\/cluster$/, replacement: fileURLToPath(new URL('src/cluster/index.ts', import.meta.url)) },
      { find: /^downdraft\/testing$/, replacement: fileURLToPath(new URL('src/testing.ts', import.meta.url)) },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    exclude: process.env.DOWNDRAFT_ENGINES?.includes('trino') ? [] : ['test/trino/server/**'],
    globalSetup: ['test/support/build-worker.ts', 'test/support/servers/broker.ts'],
    reporters: ['default', reportSkips],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
})
