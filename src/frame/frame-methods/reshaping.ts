import { after, type LazyFrame } from '../lazy-frame.js'
import { explode } from '../operators/explode.js'
import { type UniqueOptions, unique } from '../operators/unique.js'
import type { ColumnName, OneOrMany } from '../types/exprs.js'
import type { Exploded } from '../types/reshaping.js'
import { JoinMethods } from './joins.js'

type Names<Row> = readonly OneOrMany<ColumnName<Row>>[]

/** The methods of a frame that change what a row stands for. */
export abstract class ReshapingMethods<out Row> extends JoinMethods<Row> {
  /** Keeps one of each set of rows that are equal in `subset`. Null equals null. */
  unique(options: UniqueOptions<ColumnName<Row>> = {}): LazyFrame<Row> {
    return after(this, unique(options))
  }

  /** One row for each item of these lists, which must be equally long. An empty or null list gives one null. */
  explode<const Lists extends Names<Row>>(...columns: Lists): LazyFrame<Exploded<Row, Lists>> {
    return after(this, explode(columns))
  }
}
