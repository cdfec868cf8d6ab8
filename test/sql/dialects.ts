import { clickhouse } from '../../src/pushdown/sql/dialects/clickhouse/index.js'
import { duckdb } from '../../src/pushdown/sql/dialects/duckdb/index.js'
import { mysql } from '../../src/pushdown/sql/dialects/mysql/index.js'
import { postgres } from '../../src/pushdown/sql/dialects/postgres/index.js'
import { sqlite } from '../../src/pushdown/sql/dialects/sqlite/index.js'
import { trino } from '../../src/pushdown/sql/dialects/trino/index.js'

/** By the name of the engine's file in `engines/`. */
export const DIALECTS = { postgres, mysql, sqlite, duckdb, clickhouse, trino }
