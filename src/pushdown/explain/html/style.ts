/** The page's style sheet. `--site` is the colour of the nearest site, and `--width` that of an edge. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --text: #1b2029; --soft: #596273; --line: #dde1e8; --code: #f5f6f8;
  --why: #f5b82e; --why-text: #714b00; --keyword: #7036c0; --value: #0a7350;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101319; --card: #1a1f28; --text: #e5e9f0; --soft: #9ba5b6; --line: #2e3542; --code: #12161d;
    --why-text: #f5cf75; --keyword: #c7a2ff; --value: #6cd6a9;
  }
}
* { box-sizing: border-box; margin: 0; padding: 0 }
body { background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
main { max-width: 1160px; margin: auto; padding: 28px 20px 60px }
h1 { font-size: 22px }
h2 { font-size: 16px; margin: 28px 0 10px }
h3 { font-size: 14px }
small { color: var(--soft); font-size: 13px; font-weight: 400; margin-left: 10px }
ul { list-style: none }
pre, code, dd, .reasons a { font: 12.5px/1.55 var(--mono) }
.sites li, figure, .reasons, article { background: var(--card); border: 1px solid var(--line); border-radius: 8px }

.sites { display: grid; grid-template-columns: repeat(auto-fit, minmax(205px, 1fr)); gap: 10px; margin: 16px 0 10px }
.sites li { border-top: 4px solid var(--site); padding: 8px 12px 10px }
.sites p { color: var(--soft); font-size: 12.5px }
.share { display: flex; align-items: center; gap: 8px; white-space: nowrap }
.share > span { flex: 1; min-width: 70px; height: 6px; border-radius: 3px; background: var(--line); overflow: hidden }
.share > span > span { display: block; height: 100%; background: var(--site) }

figure { padding: 12px 16px }
figure > div { overflow: auto; max-height: 900px }
figcaption { color: var(--soft); font-size: 12px; margin-top: 6px }
svg { display: block; margin: auto }
svg path { fill: none; stroke: var(--site); opacity: .7 }
svg rect { fill: var(--site) }
svg circle { fill: var(--card); stroke: var(--site); stroke-width: 2 }
svg .why { fill: var(--why) }
svg text { fill: var(--text); font: 12px var(--mono); paint-order: stroke; stroke: var(--card); stroke-width: 4 }
svg .operator, svg .result { font: 600 11px system-ui, sans-serif }
svg .rows { fill: var(--soft); font: 11px system-ui, sans-serif; stroke: none }
svg a:hover :is(rect, circle) { stroke: var(--text); stroke-width: 2 }

.reasons li { padding: 9px 14px; color: var(--soft) }
.reasons li + li { border-top: 1px solid var(--line) }
.reasons p { color: var(--why-text); font-weight: 600 }
.reasons a {
  display: inline-block; margin: 4px 6px 0 0; padding: 1px 8px; border: 1px solid var(--line); border-radius: 5px;
  background: var(--code); color: var(--text); text-decoration: none;
}
.reasons span { white-space: nowrap }
.reasons a:hover { border-color: var(--soft) }

.steps > .result {
  display: inline-block; padding: 3px 14px; border-radius: 14px; background: var(--text); color: var(--page); font-weight: 600;
}
.edge, .branches { position: relative; padding-left: 44px }
.edge::before, .branches::before {
  content: ""; position: absolute; top: 0; bottom: 0; left: calc(24px - var(--width) / 2); width: var(--width);
  background: var(--site); opacity: .7;
}
.edge {
  display: flex; flex-wrap: wrap; align-items: center; gap: 0 14px; min-height: 16px; color: var(--soft); font-size: 12.5px;
}
.edge > * { margin: 4px 0 }
.edge > span:first-of-type { color: var(--text); font-weight: 600 }
.branches { padding-bottom: 6px }
.branches > .column + .column { margin-top: 6px }
.branches > .column + .column > .edge:first-child::before {
  top: 8px; left: -20px; width: calc(44px + var(--width) / 2); background: none; border: solid var(--site);
  border-width: var(--width) var(--width) 0 0; border-top-right-radius: 12px;
}
article { border-left: 4px solid var(--site); padding: 7px 12px; scroll-margin: 25vh }
article:not(.site0) { background: color-mix(in srgb, var(--site) 7%, var(--card)) }
article:target { outline: 3px solid var(--site) }
article header { display: flex; align-items: baseline; gap: 10px }
article h3 { white-space: nowrap }
article header code { flex: 1; min-width: 0 }
article header code, dd { max-height: 24em; overflow: auto; white-space: pre-wrap }
.chip {
  max-width: 30%; padding: 0 9px; border-radius: 10px; font-size: 12px; font-weight: 600;
  background: color-mix(in srgb, var(--site) 18%, transparent); color: color-mix(in srgb, var(--site) 55%, var(--text));
}
dl > div { display: flex; align-items: baseline; gap: 10px; margin-top: 3px }
dt { flex: 0 0 72px; color: var(--soft); font-size: 12px }
dd { flex: 1; min-width: 0 }
.cause :is(dt, dd) { color: var(--why-text) }
:is(.cause, .local, .note, .skipped, .first) dd { font: inherit; font-size: 13px }
.query dd { max-height: none }
.sql {
  max-height: 44em; overflow: auto; padding: 6px 10px; border: 1px solid var(--line); border-radius: 6px;
  background: var(--code); white-space: pre-wrap;
}
.sql b { color: var(--keyword); font-weight: 600 }
.sql i { color: var(--value); font-style: normal }
.clause::before { content: "\\A" }
.clause > span { margin-left: calc(var(--depth) * 2ch) }
@media (max-width: 640px) {
  article header, dl > div { flex-wrap: wrap; gap: 0 10px }
  article header code, dd { flex-basis: 100%; order: 1 }
  .chip { max-width: none }
  small { display: block; margin: 0 }
}
@media print { .sql, dd, article header code, figure > div { max-height: none } article { break-inside: avoid } }
`
