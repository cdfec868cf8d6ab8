import { postgresSchema } from '../../support/postgres.js'
import type { Engine } from '../engine.js'

export default {
  howToGetIt: 'Needs PostgreSQL.',
  async open() {
    const { url, run } = await postgresSchema()
    return { connection: url, run }
  },
} satisfies Engine
