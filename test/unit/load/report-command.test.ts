import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { createColors } from 'picocolors';
import { expect } from 'vitest';
import { addLoadCommands } from '../../../src/cli/load-options.ts';
import { test } from '../../support/folder.ts';
import { accepted, failed, sending, writeResults } from '../../support/load-results.ts';

async function report(cwd, args, json = false) {
  writeResults(join(cwd, 'a'), 1, [sending(0, 0), accepted(0, 20)]);
  writeResults(join(cwd, 'b'), 2, [
    sending(0, 0),
    accepted(0, 30),
    sending(1, 0),
    failed(1, 40, 'lost', '\x1b[2Jgone'),
  ]);
  const ended = { code: -1, stdout: '', stderr: '' };
  const terminal = {
    json,
    out: createColors(false),
    err: createColors(false),
    result: (value, text) => Object.assign(ended, { stdout: json ? JSON.stringify(value) : text() }),
    say: (text) => Object.assign(ended, { stderr: `${ended.stderr}${text}\n` }),
  };
  const load = new Command('load').exitOverride();
  const perform = async (work) => {
    ended.code = await work({ terminal, options: { cwd } });
  };
  addLoadCommands(load, perform, []);
  await load.parseAsync(['report', ...args], { from: 'user' });
  return ended;
}

test('compares two runs, and exits with 1 on a breach', async ({ folder }) => {
  const { code, stdout } = await report(folder, ['a', 'b', '--fail-if', 'failed>0', '--fail-if', 'rate<1']);
  expect(code).toBe(1);
  expect(stdout).toContain('1 accepted in 40ms (25/s), 1 failed.');
  expect(stdout).toMatch(/^lost +1 +\\x1b\[2Jgone$/m);
  expect(stdout).toMatch(/^accepted\.p50 +20ms +30ms +\+50%$/m);
  expect(stdout).toMatch(/^BREACHED +failed>0 +failed is 1\npassed +rate<1 +rate is 25\/s$/m);
});

test('keeps stdout for the CSV, and writes the page also on a breach', async ({ folder }) => {
  const { stdout, stderr } = await report(folder, ['b', '--csv', '--html', 'out/b.html', '--fail-if', 'failed>0']);
  expect(stdout).toMatch(/^run,stage,.*\n(b,.*\n){12}$/);
  expect(stderr).toBe('Breached failed>0: failed is 1.\nWrote out/b.html.\n');
  expect(readFileSync(join(folder, 'out/b.html'), 'utf8')).toContain('Breached');
});

test('JSON lists the workloads only on request', async ({ folder }) => {
  const [short, long] = [await report(folder, ['b'], true), await report(folder, ['b', '--workloads'], true)];
  expect(short.code).toBe(0);
  expect(JSON.parse(short.stdout).runs[0]).not.toHaveProperty('workloads');
  expect(JSON.parse(long.stdout).runs[0].workloads).toHaveLength(2);
});

test.for([
  [['a', '--html', 'b'], /is a folder/],
  [['a/run.json'], /is a file/],
  [['.'], /neither a run.json nor a submitted.json/],
])('refuses %j', async ([args, cause], { folder }) => {
  await expect(report(folder, args)).rejects.toMatchObject({ kind: 'usage', message: expect.stringMatching(cause) });
});
