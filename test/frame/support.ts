import { defineSource, types } from 'downdraft'

export const columnsOf = async (frame, options = {}) => (await frame.collect()).toColumns(options)
export const rowsOf = async (frame) => (await frame.collect()).toRows()

/** The values of one expression. */
export const evaluate = async (frame, expr, options = {}) =>
  (await columnsOf(frame.select(expr.alias('out')), options)).out

/** A source that records what it is asked for. Columns are int64 unless `schema` says otherwise. */
export function recorded(data, schema = {}) {
  const requests = []
  const frame = defineSource({
    name: 'recorded',
    schema: { ...Object.fromEntries(Object.keys(data).map((name) => [name, types.int64])), ...schema },
    async *read(request) {
      requests.push(request)
      yield data
    },
  })
  return { frame, requests }
}

export const failure = (code, message) => ({ name: 'DowndraftError', code, message })
