// npm run bench [suite] [regular expression for case names]
import { readdirSync } from 'node:fs'
import { type Comparison, hardware, measure, printGauge, printSummary, type Suite } from './harness.js'

const [wanted, filter = ''] = process.argv.slice(2)
const pattern = new RegExp(filter)
const suites = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.ts$/, ''))
if (wanted && !suites.includes(wanted)) {
  console.error(`There is no suite "${wanted}". Choose from: ${suites.join(', ')}.`)
  process.exit(1)
}

console.log(`${hardware()}\nA ratio above 1 means that downdraft is faster.`)
for (const name of wanted ? [wanted] : suites) {
  console.log(`\n== ${name} ==`)
  const suite: Suite = (await import(`./suites/${name}.js`)).default
  const measured: Comparison[][] = []
  const failed: string[] = []
  let matched = 0
  for await (const benchmark of suite(pattern)) {
    if (!pattern.test(benchmark.name)) continue
    matched++
    try {
      if ('read' in benchmark) await printGauge(benchmark)
      else measured.push(await measure(benchmark))
    } catch (error) {
      console.error(error)
      failed.push(benchmark.name)
      process.exitCode = 1
    }
  }
  if (measured.length > 0) printSummary(measured)
  if (failed.length > 0) console.log(`FAILED, and left out of the figures: ${failed.join('; ')}.`)
  else console.log(matched > 0 ? 'All answers agree.' : `No case matches ${pattern}.`)
}
