import { fail } from '../core/errors.js'

/** Loads an optional peer: `loadOptional('mysql2', 'Reading MySQL', () => import('mysql2'))`. */
export async function loadOptional<Module>(
  name: string,
  purpose: string,
  load: () => Promise<Module>,
): Promise<Module> {
  try {
    return await load()
  } catch (cause) {
    fail('MISSING_DEPENDENCY', `${purpose} needs the package "${name}". Install it with: npm install ${name}`, cause)
  }
}
