import { html } from './markup.ts';

/** The colours of the two runs can be told apart with the common kinds of colour blindness. */
export const STYLE = html`
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #5b6577; --rule: #e2e5eb;
  --first: #2563d9; --second: #c96a0a; --bad: #c22a2a; --good: #17794a; --calm: #8f99aa }
@media (prefers-color-scheme: dark) {
  :root { --page: #10141b; --card: #1a202b; --ink: #e6eaf1; --soft: #9ba6b8; --rule: #2d3646;
    --first: #6ea4ff; --second: #f2a54a; --bad: #ff8585; --good: #5fd39a; --calm: #69758a }
}
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1240px; padding: 28px 20px 48px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0 0 16px; font-size: 24px }
h2 { margin: 28px 0 2px; font-size: 17px }
h3 { margin: 0 0 6px; font-size: 14px; overflow-wrap: anywhere }
p, ul { margin: 0 0 10px; color: var(--soft); overflow-wrap: anywhere }
ul { margin: 10px 0 0; padding-left: 18px; font-size: 13px }
code { font: 12.5px/1.5 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere }
.run0 { --run: var(--first) }
.run1 { --run: var(--second) }
.columns { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)) }
.card { min-width: 0; padding: 14px 16px; overflow-x: auto; background: var(--card); border: 1px solid var(--rule);
  border-radius: 10px }
.stack { display: grid; gap: 12px }
.verdicts { margin-bottom: 12px }
.key { margin-right: 14px; overflow-wrap: anywhere }
.key::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 3px;
  background: var(--run) }
dl { display: grid; gap: 12px 16px; grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); margin: 0 }
dt, small, th { color: var(--soft); font-size: 12px; font-weight: 400 }
dd { margin: 0; font-size: 24px; font-weight: 600; line-height: 1.2 }
dd small { display: block; line-height: 1.5 }
table { width: 100%; border-collapse: collapse }
th, td { padding: 4px 0 4px 12px; text-align: right; white-space: nowrap; vertical-align: baseline }
td { border-top: 1px solid var(--rule) }
tr:first-child td { border: 0 }
tr :is(th, td):first-child { padding-left: 0; text-align: left }
.left { text-align: left }
.words { width: 100%; text-align: left; white-space: normal }
.gauge { width: 30%; min-width: 70px }
.gauge svg { height: 10px }
.soft { color: var(--soft) }
.bad { color: var(--bad) }
.good { color: var(--good) }
svg { display: block; width: 100% }
svg text { fill: var(--soft); font-size: 11px }
.plot { max-width: 600px }
.plot.wide { max-width: none }
.grid { fill: none; stroke: var(--rule) }
.line, .thin { fill: none; stroke: var(--run); stroke-width: 2; stroke-linejoin: round; stroke-linecap: round }
.thin { stroke-width: 1; opacity: .7 }
.band { fill: var(--run); opacity: .15 }
.bar { fill: var(--run) }
.sending { --run: var(--calm) }
.running { --run: var(--good) }
`;
