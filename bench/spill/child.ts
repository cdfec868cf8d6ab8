import { measureQuery, type QueryName } from './queries.js'

const [name, path, memoryLimit] = process.argv.slice(2)
console.log(JSON.stringify(await measureQuery(name as QueryName, path!, Number(memoryLimit))))
