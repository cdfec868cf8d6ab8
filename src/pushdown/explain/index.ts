import { renderHtml } from './html/page.js'
import { renderMermaid } from './mermaid.js'
import { renderText } from './text.js'

export const RENDERERS = { text: renderText, mermaid: renderMermaid, html: renderHtml }

/** How a plan is written: as indented text, as a Mermaid flowchart, or as a self-contained web page. */
export type ExplainFormat = keyof typeof RENDERERS
