// npm run bench [suite] [case filter]
import { readdirSync } from 'node:fs'
import { type Comparison, hardware, measure, printSummary, type Suite } from './harness.js'

const [wanted, filter = ''] = process.argv.slice(2)
const suites = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.ts$/, ''))
if (wanted && !suites.includes(wanted)) {
  console.error(`There is no suite "${wanted}". Choose from: ${suites.join(', ')}.`)
  process.exit(1)
}

console.log(`${hardware()}\nA ratio above 1 means that downdraft is faster.`)
for (const name of wanted ? [wanted] : suites) {
  console.log(`\n== ${name} ==`)
  const suite: Suite = (await import(`./suites/${name}.js`)).default
  const comparisons: Comparison[] = []
  for await (const benchmark of suite()) {
    if (benchmark.name.includes(filter)) comparisons.push(...(await measure(benchmark)))
  }
  if (comparisons.length > 0) printSummary(comparisons)
  else console.log(`No case has "${filter}" in its name.`)
}
