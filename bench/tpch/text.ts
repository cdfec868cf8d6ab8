// The pseudo-English of TPC-H's comment columns.
import { seededRandom } from '../harness.js'

/** Choices by weight. A capital letter stands for another rule, and an underscore for a space. */
const GRAMMAR: Record<string, Record<number, string>> = {
  S: { 3: 'M_WT M_W_QT M_W_MT', 1: 'M_Q_W_MT M_Q_W_QT' },
  M: { 10: 'N J,_J_N', 20: 'J_N', 50: 'D_J_N' },
  W: { 30: 'V', 40: 'V_D', 1: 'X_V X_V_D' },
  Q: { 1: 'P_the_M' },
  T: { 50: '.', 1: '; : ? ! --' },
  N: {
    40: 'packages requests accounts deposits',
    20: 'foxes ideas theodolites pinto_beans instructions',
    10: 'dependencies excuses platelets asymptotes',
    5: 'courts dolphins',
    1: `multipliers sauternes warthogs frets dinos attainments somas patterns forges braids frays warhorses dugouts
      notornis epitaphs pearls tithes waters orbits gifts sheaves depths sentiments decoys realms pains grouches escapades`,
  },
  V: {
    20: 'sleep wake are cajole haggle',
    10: 'nag use boost',
    5: 'affix detect integrate',
    1: `maintain nod was lose sublate solve thrash promise engage hinder print x-ray breach eat grow impress mold poach
      serve run dazzle snooze doze unwind kindle play hang believe doubt`,
  },
  J: {
    50: 'regular',
    40: 'final ironic',
    30: 'even',
    20: 'special pending unusual express bold',
    10: 'silent',
    1: 'furious sly careful blithe quick fluffy slow quiet ruthless thin close dogged daring brave stealthy permanent idle busy',
  },
  D: {
    50: 'slyly carefully furiously',
    40: 'blithely',
    30: 'quickly',
    20: 'fluffily',
    1: `sometimes always never slowly quietly ruthlessly thinly closely doggedly daringly bravely stealthily permanently
      enticingly idly busily regularly finally ironically evenly boldly silently`,
  },
  P: {
    50: 'about above according_to across after',
    40: 'against along',
    30: 'alongside_of among',
    20: 'around',
    10: 'at',
    1: `atop before behind beneath beside besides between beyond by despite during except for from in_place_of inside
      instead_of into near of on outside over past since through throughout to toward under until up upon without with within`,
  },
  X: { 1: 'do may might shall will would can could should ought_to must will_have_to need_to try_to' },
}

/** Pieces of generated text, each of `length` characters. */
export function passages(count: number, length: number, seed: number): string[] {
  const random = seededRandom(seed)
  const choices = new Map(
    Object.entries(GRAMMAR).map(([rule, byWeight]) => [
      rule,
      Object.entries(byWeight).flatMap(([weight, words]) => Array(Number(weight)).fill(words.split(/\s+/)).flat()),
    ]),
  )
  const expand = (rule: string): string => {
    const options: string[] = choices.get(rule)!
    return options[Math.floor(random() * options.length)]!.replace(/[A-Z]/g, expand)
  }
  return Array.from({ length: count }, () => {
    let text = ''
    while (text.length < length) text += `${expand('S')} `
    return text.slice(0, length).replaceAll('_', ' ')
  })
}
