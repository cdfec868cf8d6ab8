// Single operators on 10 M rows, with and without nulls.
import { openEngines } from '../engines.js'
import type { Case } from '../harness.js'
import { groupingCases } from '../operators/grouping.js'
import { joinCases } from '../operators/joins.js'
import { caseOf } from '../operators/question.js'
import { rowCases } from '../operators/rows.js'

export default async function* operators(): AsyncIterable<Case> {
  for (const nulls of [false, true]) {
    for (const cases of [groupingCases, joinCases, rowCases]) {
      const engines = await openEngines()
      try {
        for await (const question of cases(engines, nulls)) yield caseOf(engines, question, nulls)
      } finally {
        engines.close()
      }
    }
  }
}
