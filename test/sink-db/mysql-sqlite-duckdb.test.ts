import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { DuckDBInstance } from '@duckdb/node-api'
import { closeConnections, col, defineSource, lazyFrame, scanDb, types } from 'downdraft'
import { build } from 'esbuild'
import mysql from 'mysql2/promise'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { faultProxy } from '../support/fault-proxy.js'
import { mysqlDatabase, testOnMysql } from '../support/mysql.js'
import { sqliteFile } from '../support/sqlite.js'

const server = await mysqlDatabase()
const { db, folder, url: sqliteUrl } = sqliteFile()
const duckdbUrl = `duckdb:${join(folder, 'test.duckdb')}`
const here = (path) => fileURLToPath(new URL(path, import.meta.url))
afterAll(closeConnections)

const id = Array.from({ length: 20_000 }, (_, i) => i + 1)
const rows = lazyFrame({ id, note: id.map((n) => `a new note, number ${n}`) })
const old = lazyFrame({ id: [0], note: ['old'] })
const count = async (table, url) => (await scanDb({ table }, url).collect()).toRows().length
const misfit = (pattern) => ({ code: 'INVALID_VALUE', message: expect.stringMatching(pattern) })

/** Gives the rows, calls `then`, and gives one more. */
const interrupted = (then) =>
  defineSource({
    name: 'interrupted',
    schema: { id: types.int64 },
    async *read() {
      yield { id }
      await then()
      yield { id: [-1] }
    },
  })

// Inside the package, so that the bundle finds its dependencies.
const writerScript = here(`../../dist/killed-writer-${process.pid}.mjs`)
const contents = `
  import { defineSource, types } from '../../src/index.ts'
  const [table, url, options] = JSON.parse(process.argv[2])
  async function* read() {
    for (let n = 1; n < 150_000; n += 10_000) yield { id: Array.from({ length: 10_000 }, (_, i) => n + i) }
    process.kill(process.pid, 'SIGKILL')
  }
  await defineSource({ name: 'doomed', schema: { id: types.int64 }, read }).sinkDb(table, url, options)`
const stdin = { contents, resolveDir: here('.') }
await build({ stdin, outfile: writerScript, bundle: true, platform: 'node', format: 'esm', packages: 'external' })
afterAll(() => rmSync(writerScript))
// Otherwise the rows would still be on their way to a temporary file when the process is killed.
const wal = sqliteFile()
wal.db.pragma('journal_mode = wal')

describe.each([
  ['MySQL', server.url, testOnMysql],
  ['SQLite', wal.url, test],
  ['DuckDB', duckdbUrl, test],
])('%s', (_, url, test) => {
  test('a process that is killed changes nothing, and creates no table', async () => {
    await old.sinkDb('killed', url)
    await closeConnections()
    for (const job of [
      ['killed', url, { mode: 'overwrite' }],
      ['unborn', url, {}],
    ]) {
      const writer = spawn(process.execPath, [writerScript, JSON.stringify(job)], { stdio: 'inherit' })
      expect(await once(writer, 'exit')).toEqual([null, 'SIGKILL'])
    }
    expect(await count('killed', url)).toBe(1)
    await rows.sinkDb('killed', url, { mode: 'overwrite' })
    expect(await count('killed', url)).toBe(id.length)
    expect(await rows.sinkDb('unborn', url)).toMatchObject({ created: true, rows: id.length })
  })

  test('a signal leaves no table', async () => {
    const controller = new AbortController()
    const writing = interrupted(() => controller.abort()).sinkDb('cancelled', url, { signal: controller.signal })
    await expect(writing).rejects.toMatchObject({ code: 'CANCELLED' })
    expect(await old.sinkDb('cancelled', url)).toMatchObject({ created: true })
  })

  test('text keys of a new table compare by their bytes', async () => {
    const options = { mode: 'upsert', on: 'k' }
    await lazyFrame({ k: ['a', 'A'], v: [1, 2] }).sinkDb('cased', url, options)
    await lazyFrame({ k: ['a ', 'A'], v: [3, 4] }).sinkDb('cased', url, options)
    const read = await scanDb({ table: 'cased' }, url).sort('v').collect()
    expect(read.toRows().map(({ k }) => k)).toEqual(['a', 'a ', 'A'])
  })

  test('a table can be written from itself', async () => {
    await rows.sinkDb('itself', url)
    const doubled = scanDb({ table: 'itself' }, url).filter(col('id').gt(0))
    expect(await doubled.sinkDb('itself', url, { mode: 'append' })).toMatchObject({ inDatabase: true })
    await doubled.sinkDb('itself', url, { mode: 'append', pushdown: false })
    expect(await count('itself', url)).toBe(4 * id.length)
  })
})

describe.each([
  ['MySQL', server.url, server.run, testOnMysql],
  ['SQLite', sqliteUrl, async (sql) => db.exec(sql), test],
])('%s', (_, url, run, test) => {
  test('an overwrite deletes no row of another table', async () => {
    await run(`create table parent (id int primary key, note text); insert into parent values (0, 'old');
      create table child (id int, foreign key (id) references parent (id) on delete cascade);
      insert into child values (0)`)
    await expect(old.sinkDb('parent', url, { mode: 'overwrite' })).rejects.toThrow(/rows of child/)
    expect(await count('child', url)).toBe(1)
  })
})

describe('MySQL', () => {
  const { url, run } = server
  const append = { mode: 'append' }

  testOnMysql('a connection that is cut changes nothing', async () => {
    const proxy = await faultProxy(url)
    await old.sinkDb('cut', url)
    for (const [table, options] of [
      ['cut', { mode: 'overwrite' }],
      ['cut', { mode: 'upsert', on: 'id' }],
      ['cut_new', {}],
    ]) {
      proxy.after(200_000, 'cut', 'toServer')
      await expect(rows.sinkDb(table, proxy.url, options)).rejects.toMatchObject({ code: 'CONNECTION_FAILED' })
      expect(await count('cut', url)).toBe(1)
    }
    expect(await run(`show tables like 'downdraft_new%'`)).toEqual([])
    expect(await rows.sinkDb('cut_new', proxy.url)).toMatchObject({ created: true })
    await rows.sinkDb('cut', proxy.url, { mode: 'upsert', on: 'id' })
    expect(await count('cut', url)).toBe(id.length + 1)
  })

  testOnMysql('a session that is killed changes nothing', async () => {
    await old.sinkDb('ended', url)
    const pool = mysql.createPool({ uri: url, connectionLimit: 1 })
    onTestFinished(() => pool.end())
    const [[{ session }]] = await pool.query('select connection_id() as session')
    const writing = interrupted(() => run(`kill ${session}`)).sinkDb('ended', pool, { mode: 'overwrite' })
    await expect(writing).rejects.toMatchObject({ code: 'CONNECTION_FAILED', retryable: true })
    expect(await count('ended', url)).toBe(1)
    expect(await rows.sinkDb('ended', pool, { mode: 'overwrite' })).toMatchObject({ rows: id.length })
  })

  testOnMysql('an engine without transactions is refused', async () => {
    await run('create table isam (id int, note text) engine = MyISAM')
    await expect(old.sinkDb('isam', url, append)).rejects.toMatchObject({ code: 'UNSUPPORTED' })
  })

  testOnMysql('no value changes, whatever the sql_mode', async () => {
    await run(`create table loose (latin text character set latin1, tiny tinytext, label enum('a'))`)
    const pool = mysql.createPool({ uri: url, connectionLimit: 1 })
    onTestFinished(() => pool.end())
    for (const [name, value] of [
      ['latin', '😀'],
      ['tiny', `x${' '.repeat(300)}`],
      ['label', 'A'],
    ]) {
      await pool.query(`set sql_mode = ''`)
      const writing = lazyFrame({ [name]: ['a', value] }).sinkDb('loose', pool, append)
      await expect(writing).rejects.toMatchObject(misfit(`"${name}".*"${value.slice(0, 2)}`))
    }
    expect(await count('loose', url)).toBe(0)
  })

  testOnMysql('an upsert changes no row with another key', async () => {
    await run(`create table folded (k varchar(9) primary key, u int unique); insert into folded values ('a', 1)`)
    const upsert = (data) => lazyFrame(data).sinkDb('folded', url, { mode: 'upsert', on: 'k' })
    await expect(upsert({ k: ['A'], u: [2] })).rejects.toMatchObject(misfit(/"A".*collation/))
    await expect(upsert({ k: ['A'] })).rejects.toMatchObject(misfit(/"A".*collation/))
    await expect(upsert({ k: ['b'], u: [1] })).rejects.toThrow(/Duplicate entry/)
    expect(await run('select * from folded')).toEqual([{ k: 'a', u: 1 }])
  })
})

test('SQLite changes and drops nothing in silence', async () => {
  db.exec('create table quiet (id integer unique on conflict ignore, code string, x real)')
  const append = (data) => lazyFrame(data).sinkDb('quiet', sqliteUrl, { mode: 'append' })
  await expect(append({ id: [1, 1] })).rejects.toThrow(/UNIQUE/)
  await expect(append({ code: ['007'] })).rejects.toMatchObject(misfit(/"code".*"007"/))
  await append({ x: [Number.NaN] })
  const read = await scanDb({ table: 'quiet' }, sqliteUrl).collect()
  expect(read.toRows()).toEqual([{ id: null, code: null, x: Number.NaN }])
})

test('DuckDB refuses a file that another instance of this process has open', async () => {
  const path = join(folder, 'open.duckdb')
  const instance = await DuckDBInstance.create(path)
  onTestFinished(() => instance.closeSync())
  await expect(old.sinkDb('t', `duckdb:${path}`)).rejects.toMatchObject({ code: 'CONFLICT' })
})
