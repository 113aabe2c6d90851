// npm run soak -- [--seed N] [--count N] [--minutes N] [--faults WORD,...] [--keep FOLDER]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';

const word = (fallback) => ({ type: 'string', default: fallback });
const { values } = parseArgs({
  options: { seed: word('1'), count: word('500'), minutes: word('30'), faults: word(''), keep: word('') },
});
const [seed, count, minutes] = ['seed', 'count', 'minutes'].map((name) => {
  if (/^[1-9]\d{0,3}$/.test(values[name])) return Number(values[name]);
  console.error(`--${name} takes a whole number from 1 to 9999.`);
  return process.exit(2);
});

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());
const dist = mkdtempSync(join(tmpdir(), 'sortie-dist-'));
try {
  execFileSync(process.execPath, ['scripts/build.mjs', dist], { stdio: 'inherit' });
  // Node 20 runs no TypeScript.
  await build({
    stdin: { contents: "export * from './soak.ts'; export * from './plan.ts';", resolveDir: import.meta.dirname },
    outfile: join(dist, 'soak.mjs'),
    ...{ bundle: true, platform: 'node', format: 'esm' },
    define: { 'import.meta.dirname': JSON.stringify(import.meta.dirname) },
  });
  const { soak, FAULTS } = await import(join(dist, 'soak.mjs'));
  const kinds = FAULTS.filter((kind) => values.faults.split(',').some((part) => kind.includes(part)));
  const { text, problems } = await soak({
    ...{ dist, seed, count, kinds, keep: values.keep, limitMs: minutes * 60_000, signal: interruption.signal },
    onProgress: (done) => done % 50 || console.error(`${done} of ${count} at ${Math.round(process.uptime())} s`),
  });
  console.log([text, ...problems].join('\n'));
  process.exitCode = problems.length ? 1 : 0;
} catch (error) {
  if (!interruption.signal.aborted) throw error;
  process.exitCode = 130;
} finally {
  rmSync(dist, { recursive: true, force: true });
}
