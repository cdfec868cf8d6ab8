/** The driver would show a Date on the process's own clock. */
export const encodeParameter = (param: unknown): unknown =>
  param instanceof Date ? param.toISOString().replace('T', ' ').replace('Z', '') : param
