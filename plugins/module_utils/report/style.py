"""The page's style sheet. It is a Python file because only those are shipped with a module."""

from __future__ import annotations

STYLE = """
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --sheet: #fff; --line: #e2e5ea; --track: #e7eaee; --ink: #1b222c; --dim: #606b7a; --mark: #2b5fb8;
  --ready: #17794a; --pending: #a05f00; --failed: #c22d2d;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12161c; --sheet: #1a2029; --line: #2b333f; --track: #303946; --ink: #e5e9ef; --dim: #97a3b3;
    --mark: #7fabf5; --ready: #4cc38a; --pending: #e8ae4a; --failed: #f47878;
  }
}
.ready { --tone: var(--ready) }
.pending { --tone: var(--pending) }
.failed { --tone: var(--failed) }

* { box-sizing: border-box; margin: 0 }
body {
  max-width: 74rem; margin: auto; padding: 1.75rem 1.5rem 3rem; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif; overflow-wrap: anywhere;
}
h1 { font-size: 1.5rem; letter-spacing: -.02em }
h2 { margin: 1.5rem 0 .5rem; font-size: 1rem }
h3 { font-size: inherit; color: var(--tone) }
h1, h2, h3, b, strong { font-weight: 600 }
.dim { color: var(--dim) }
summary { color: var(--dim); cursor: pointer }
summary b { color: var(--ink) }

header { display: flex; flex-wrap: wrap; gap: .75rem 2rem; justify-content: space-between; margin-bottom: 1.25rem }
.verdict { text-align: right }
.verdict strong { font-size: 1.5rem; letter-spacing: -.02em; color: var(--tone) }
nav { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .625rem }
nav a, article, .sheet, .notes { background: var(--sheet); border: 1px solid var(--line); border-radius: 8px }
nav a { padding: .625rem .875rem .875rem; color: inherit; text-decoration: none }
nav a:hover { border-color: var(--dim) }
nav b { font-size: 1.5rem }

.bar { display: flex; flex: 1; gap: 2px; height: 7px; border-radius: 4px; background: var(--track); overflow: hidden }
.bar i { min-width: 4px; background: var(--tone); print-color-adjust: exact }
.gauge { display: flex; align-items: center; gap: .75rem }
.gauge span { min-width: 4.25rem; white-space: nowrap; font-variant-numeric: tabular-nums }

article { display: grid; grid-template-columns: 12rem 1fr; gap: .25rem 1rem; margin-bottom: .5rem }
article, .notes { padding: .625rem .875rem }
.entry + .entry, .entry + details, summary + .entry {
  margin-top: .5rem; padding-top: .5rem; border-top: 1px solid var(--line);
}
.entry > div { display: flex; flex-wrap: wrap; gap: 0 .75rem }
.fix::before { content: "Fix: "; font-weight: 600; color: var(--mark) }

.sheet { overflow-x: auto }
.sheet > details > summary { padding: .4rem .875rem; border-top: 1px solid var(--line) }
table { width: 100%; min-width: 46rem; border-collapse: collapse }
th, td { padding: .4rem .875rem; text-align: left; vertical-align: baseline }
th { font-size: .75rem; font-weight: 500; color: var(--dim); white-space: nowrap }
td { border-top: 1px solid var(--line) }
.objects { table-layout: fixed }
tr > :first-child { width: 29% }
.objects tr > :nth-child(2) { width: 10% }
.objects tr > :nth-child(3) { width: 23% }
.state { padding: .05rem .5rem; border-radius: 1rem; font-size: .75rem; white-space: nowrap }
.state { background: color-mix(in srgb, var(--tone) 13%, transparent) }
.state, .reason { color: var(--tone); font-weight: 500 }
.reason { margin-right: .25rem }
.number { text-align: right; font-variant-numeric: tabular-nums }

.mark { width: 4.75rem; text-align: center }
.grid details p { max-height: 12rem; overflow-y: auto }
.dot { display: inline-block; width: 11px; height: 11px; border: 2px solid var(--mark); border-radius: 50% }
.dot.proven { background: var(--mark); print-color-adjust: exact }
.dot.none { width: 8px; height: 0; border: 1px solid var(--track); border-radius: 0; vertical-align: middle }
.key { display: flex; flex-wrap: wrap; align-items: center; gap: .375rem; margin-top: .5rem; font-size: .75rem }
.key .dot { margin-left: .875rem }

@media (max-width: 46rem) {
  article { grid-template-columns: 1fr }
  .verdict { text-align: left }
}
"""
