// npm run bench -- [CASE...] [--rounds N]. Each file in cases/ is one case: see docs/performance.md.
import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Workspace } from './support/workspace.mjs';

const CASES = readdirSync(new URL('cases', import.meta.url)).map((file) => file.replace(/\.mjs$/, ''));
const COLUMN_WIDTHS = [18, 11, 11, 7, 12, 7, 0];
const interruption = new AbortController();

function readArguments() {
  try {
    const { values, positionals } = parseArgs({ options: { rounds: { type: 'string' } }, allowPositionals: true });
    const unknown = positionals.find((name) => !CASES.includes(name));
    if (unknown) throw new Error(`There is no case ${unknown}.`);
    if (!/^[1-9]\d*$/.test(values.rounds ?? '1')) throw new Error('--rounds takes a number above zero.');
    return { names: positionals.length ? positionals : CASES, rounds: values.rounds && Number(values.rounds) };
  } catch (error) {
    console.error(`${error.message}\nUsage: npm run bench -- [CASE...] [--rounds N]\nCases: ${CASES.join(', ')}`);
    process.exit(2);
  }
}

/** The two sides take turns at going first, so that neither always pays for what the other left running. */
async function measure({ setUp, warmUps }, rounds) {
  const workspace = new Workspace();
  try {
    const sides = await setUp(workspace);
    const samples = { sortie: [], baseline: [] };
    for (let round = 0; round < warmUps + rounds; round++) {
      await sides.beforeRound?.(round);
      for (const side of round % 2 ? ['sortie', 'baseline'] : ['baseline', 'sortie']) {
        interruption.signal.throwIfAborted();
        const value = await sides[side](round);
        if (round >= warmUps) samples[side].push(value);
      }
    }
    return { sortie: median(samples.sortie), baseline: median(samples.baseline) };
  } finally {
    await workspace.dispose();
  }
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function printRow(...cells) {
  console.log(cells.map((cell, column) => String(cell).padEnd(COLUMN_WIDTHS[column])).join(' '));
}

const { names, rounds: chosenRounds } = readArguments();
// The first Ctrl-C fails the case under way, so that its clean-up still runs.
process.once('SIGINT', () => interruption.abort(new Error('Interrupted.')));
printRow('CASE', 'SORTIE', 'BASELINE', 'RATIO', 'TARGET', 'ROUNDS', 'RESULT');
for (const name of names) {
  const { default: benchmark } = await import(`./cases/${name}.mjs`);
  const { unit, target } = benchmark;
  const rounds = chosenRounds ?? benchmark.rounds;
  const { sortie, baseline } = await measure(benchmark, rounds);
  const ratio = sortie / baseline;
  const met = target.ratio ? ratio <= target.ratio : sortie < target.under;
  const goal = target.ratio ? `ratio <= ${target.ratio}` : `< ${target.under} ${unit}`;
  const medians = [sortie, baseline].map((value) => `${value.toFixed(1)} ${unit}`);
  printRow(name, ...medians, ratio.toFixed(2), goal, rounds, met ? 'met' : 'MISSED');
  if (!met) process.exitCode = 1;
}
