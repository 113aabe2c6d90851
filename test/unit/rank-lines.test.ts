import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { rankFilter } from '../../src/model/ranks.ts';

const SCRIPT = join(import.meta.dirname, '../../src/runner/lines.sh');

/** Starts the filter. Where `perl` fails, the shell does the work. */
function start(shell: string, hasPerl: boolean, label: string) {
  const bin = mkdtempSync(join(tmpdir(), 'sortie-lines-'));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  if (!hasPerl) writeFileSync(join(bin, 'perl'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  const [program, ...words] = shell.split(' ');
  const child = spawn(program, [...words, SCRIPT, label], { env: { PATH: `${bin}:${process.env.PATH}` } });
  let output = '';
  child.stdout.setEncoding('latin1').on('data', (text) => {
    output += text;
  });
  return {
    async shows(written: string, whole: string) {
      child.stdin.write(written, 'latin1');
      await vi.waitFor(() => expect(output).toBe(whole), 30_000);
    },
    async end(written: string) {
      child.stdin.end(written, 'latin1');
      await once(child, 'close');
      return output;
    },
  };
}

describe.each(inject('shells').flatMap((shell) => inject('withPerl').map((hasPerl) => ({ shell, hasPerl }))))(
  'under $shell, with perl: $hasPerl',
  ({ shell, hasPerl }) => {
    test("a bar's states show as they come, and no line is doubled", async () => {
      const filter = start(shell, hasPerl, '3: ');
      await filter.shows('one\r\n\ntw', '3: one\n3: \n');
      await filter.shows('o\n\r10%', '3: one\n3: \n3: two\n3: 10%\n');
      await filter.shows('\r20%\r30%', '3: one\n3: \n3: two\n3: 10%\n3: 20%\n3: 30%\n');
      expect(await filter.end('\nlast')).toBe('3: one\n3: \n3: two\n3: 10%\n3: 20%\n3: 30%\n3: last\n');
    });

    const lines = ['0+0 records in', '0+0 records out', '*?[\\%s \xff', hasPerl ? 'a\0b' : '', '1: x'];
    const text = [...lines, ...[1023, 1024, 2048, 9000].map((length) => 'x'.repeat(length)), ''].join('\n');

    test('text passes unchanged', async () => {
      expect(await start(shell, hasPerl, '').end(text)).toBe(text);
    });

    test('labelled pieces can be joined again', async () => {
      const log = await start(shell, hasPerl, ' 7: ').end(text);
      expect(Math.max(...log.split('\n').map(({ length }) => length))).toBe(1028);
      expect(rankFilter(7)(Buffer.from(log, 'latin1')).toString('latin1')).toBe(text);
    });
  },
);
