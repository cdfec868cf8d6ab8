import { CLASS, ESCAPE } from './regex-shape.js'

// Decoding UTF-8 takes longer than most matching does. So a pattern is rewritten to match the bytes, read as Latin-1.

const SYNTAX = String.raw`\((?:\?:|\?<\w+>|(?!\?))|[)|^$*+?]|\{[\d,]+\}|\\b`
const TOKEN = new RegExp(`(${SYNTAX})|${ESCAPE}|${CLASS}|.`, 'gsu')
/** Other kinds of group, references, and atoms that may single out characters that they do not spell. */
const UNSUPPORTED = /^\($|\\[pPuxkB1-9]|-[^\0-\x7f]|\p{Surrogate}/u
const BOUNDARY = String.raw`(?![\x80-\xbf])`
const ANY_BEYOND_ASCII = String.raw`[\xc0-\xdf][^]|[\xe0-\xef][^][^]|[\xf0-\xff][^][^][^]`
/** Stands for all the characters that no supported atom treats specially. */
const ORDINARY = '\u{10fffe}'

function charsBelow(limit: number, wanted: RegExp): string {
  let chars = ''
  for (let start = 0; start < limit; start += 128) {
    const block = String.fromCodePoint(...Array.from({ length: 128 }, (_, i) => start + i))
    chars += block.match(wanted)?.join('') ?? ''
  }
  return chars
}

let asciiAndSpaces: string | undefined
let cased: string | undefined

/** The UTF-8 of some text, a character for each byte. */
export const asLatin1 = (text: string): string => Buffer.from(text).toString('latin1')

const escaped = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&')

/** Asks an atom which of the characters that could be special to it it matches. */
function rewriteAtom(atom: string, flags: string): string {
  asciiAndSpaces ??= `${charsBelow(0x3001, /[\0-\x7f\s]/gu)}\ufeff`
  if (flags.includes('i')) cased ??= charsBelow(0x20000, /\p{Changes_When_Casemapped}/gu)
  const special = asciiAndSpaces + atom + (flags.includes('i') ? cased : '')
  const regex = new RegExp(atom, `${flags}g`)
  const members = [...new Set(special.match(regex))]
  const choices = [`[${escaped(members.filter((char) => char < '\x80').join(''))}]`]
  const beyondAscii = (chars: Iterable<string>) => [...chars].filter((char) => char >= '\x80').map(escaped)
  if (ORDINARY.search(regex) < 0) choices.push(...beyondAscii(members))
  else {
    const others = beyondAscii(new Set(special.replace(regex, '')))
    choices.push(`${others.length > 0 ? `(?!${others.join('|')})` : ''}(?:${ANY_BEYOND_ASCII})`)
  }
  return `(?:${choices.filter((choice) => choice !== '[]').join('|') || '[]'})`
}

const MAX_PATTERN_LENGTH = 256

function rewrite(source: string, flags: string): string | undefined {
  if (/[mv]/.test(flags) || source.length > MAX_PATTERN_LENGTH || source.includes(ORDINARY)) return undefined
  let rewritten = ''
  for (const [token, syntax] of source.matchAll(TOKEN)) {
    if (syntax ? syntax === '\\b' && flags.includes('i') : UNSUPPORTED.test(token)) return undefined
    rewritten += syntax ?? rewriteAtom(token, flags)
  }
  // Only an empty match could lie inside a character.
  return `(?:${rewritten})${BOUNDARY}`
}

const MAX_KNOWN = 256
const known = new Map<string, string | undefined>()

/** The pattern, to be used without flags, that matches the UTF-8 of what this valid one matches. Not all have one. */
export function bytePattern(source: string, flags: string): string | undefined {
  const key = `${flags}/${source}`
  if (known.size > MAX_KNOWN) known.clear()
  if (!known.has(key)) known.set(key, rewrite(source, flags))
  return known.get(key)
}
