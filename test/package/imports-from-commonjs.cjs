// A CommonJS program that has its Arrow from `require`, and the package from `import()`.
const { tableFromIPC, tableToIPC } = require('apache-arrow')

import('downdraft').then(async ({ lazyFrame }) => {
  const frame = await lazyFrame({ word: ['passed'], count: [1] }).collect()
  console.log(tableFromIPC(tableToIPC(frame.toArrow())).get(0).word)
})
