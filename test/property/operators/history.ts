import { rollingMean, timeColumn } from '../functions/windows.js'
import { extend, named, type OperatorEntry, outputCode, outputSql } from '../query.js'
import { need } from '../term.js'

export default {
  /** A listener must change nothing. */
  debug: {
    apply: (input, builder) => extend(input, builder, { code: 'debug(() => {})', sql: `select * from ${input.name}` }),
  },
  cache: {
    apply(input, builder) {
      need(input.unique?.length)
      const code = `cache({ orderBy: ${JSON.stringify(input.unique)} })`
      return extend(input, builder, { code, sql: `select * from ${input.name}`, ordered: false })
    },
  },
  /** The declared history covers the window, so later filters may narrow the scan but change no value. */
  tsWithColumns: {
    apply(input, builder) {
      const { random } = builder
      const [time, days] = [timeColumn(random, input), random.pick([1, 2, 30])]
      const mean = named(rollingMean(builder.scope(input), time, days, []), builder.fresh('w'))
      const options = `{ indexCol: ${JSON.stringify(time.name)}, lookback: '${days}d' }`
      return extend(input, builder, {
        code: `tsWithColumns([${outputCode(mean)}], ${options})`,
        sql: `select *, ${outputSql(mean)} from ${input.name}`,
        evaluates: [mean],
        columns: [...input.columns, mean],
        ordered: false,
      })
    },
  },
} satisfies Record<string, OperatorEntry>
