import { scalarAt } from '../../src/core/column-scalars.js'
import { newField } from '../../src/core/expr.js'
import { databaseTable } from '../../src/sources/database.js'

/** Opens a table below the optimizer, so that a test decides exactly what the source is asked. */
export async function open(query, connection, options?) {
  const table = await databaseTable(query, connection, options)({})
  const fields = table.columns.map(({ name, type }) => newField(name, type))
  const field = (name) => fields.find((candidate) => candidate.name === name)
  const request = ({ columns = undefined, filters = [], limit = undefined } = {}) => ({
    fields: columns?.map(field) ?? fields,
    filters,
    limit,
    keepOrder: true,
  })
  const batches = (asked = {}, signal = new AbortController().signal) => table.scan(request(asked), { signal })
  async function rows(asked = {}, signal?) {
    const all = []
    for await (const batch of batches(asked, signal)) {
      for (let row = 0; row < batch.length; row++) all.push(batch.columns.map((column) => scalarAt(column, row)))
    }
    return all
  }
  const values = async (name, ...filters) => (await rows({ columns: [name], filters })).flat()
  return { table, field, request, batches, rows, values }
}

export const rowsOf = async (query, connection, options?) => (await open(query, connection, options)).rows()
