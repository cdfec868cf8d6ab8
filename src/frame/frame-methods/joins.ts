import { LazyFrame, recipeOf } from '../lazy-frame.js'
import { type JoinOptions, join } from '../operators/join.js'
import { stepRecipe } from '../recipe.js'
import type { Joined } from '../types/joins.js'
import { RunningMethods } from './running.js'

/** The methods of a frame that combine it with another. */
export abstract class JoinMethods<out Row> extends RunningMethods<Row> {
  /** Pairs the rows with equal keys. Key columns appear once, except in a full join or where a key is computed. */
  join<Right, const Options extends JoinOptions<Row, Right>>(
    other: LazyFrame<Right>,
    options: Options,
  ): LazyFrame<Joined<Row, Right, Options>> {
    return new LazyFrame(stepRecipe([this.recipe, recipeOf('The right side of join', other)], join('join', options)))
  }

  /** A join that runs this side first and asks the other only for the keys it found. With none, that is never read. */
  filteredJoin<Right, const Options extends JoinOptions<Row, Right> & { how?: 'inner' | 'left' | 'semi' | 'anti' }>(
    other: LazyFrame<Right>,
    options: Options,
  ): LazyFrame<Joined<Row, Right, Options>> {
    const right = recipeOf('The right side of filteredJoin', other)
    return new LazyFrame(stepRecipe([this.recipe, right], join('filteredJoin', options)))
  }
}
