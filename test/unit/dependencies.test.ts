import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import script from '../../src/runner/dependencies.sh?raw';
import { test } from '../support/folder.ts';

const EXITS = { good: '1 0 exit', failed: '1 3 exit', saved: '1 0 signal', 's.0': '1 0 exit', 's.1': '2 0 exit' };

function causeOf(folder, dependencies, settings = '') {
  const lines = `dir=$0/heir attempt=0 cause= disk_lag=0 dependencies=$1\n${settings}\n${script}\ncheck_dependencies; echo $cause`;
  return execFileSync('sh', ['-c', lines, folder, dependencies], { encoding: 'utf8' }).trim();
}

test('only a good exit record of each job and task releases a dependency', ({ folder, expect }) => {
  for (const [id, record] of Object.entries(EXITS)) {
    mkdirSync(join(folder, id));
    writeFileSync(join(folder, id, 'exit'), `${record} 1700000000 0\n`);
  }
  mkdirSync(join(folder, 'killed'));
  for (const released of ['', 'good', 'good s:0-1', 's:1,0', 's.1'])
    expect(causeOf(folder, released), released).toBe('');
  for (const kept of ['failed', 'saved', 'killed', 'purged', 'killed good', 'good killed', 's:0-2', 's:0,2'])
    expect(causeOf(folder, kept), kept).toBe('dependency');
  expect(causeOf(folder, 'purged', 'attempt=1')).toBe('');
});

test('a job or task that is owed an attempt has not ended, unless it was cancelled', ({ folder, expect }) => {
  const marks = ['a/owed', 'b/owed', 'b/cancelled', 's.0/exit', 's.1/owed', 't.0/owed', 't/cancelled', 'ended/exit'];
  for (const mark of marks) {
    mkdirSync(join(folder, dirname(mark)), { recursive: true });
    writeFileSync(join(folder, mark), '');
  }
  const afterAny = (ids) => causeOf(folder, '', `any_end_of='${ids}'; say() { :; }`);
  for (const released of ['ended', 'purged', 'b', 's.0', 't', 't.0']) expect(afterAny(released), released).toBe('');
  for (const kept of ['a', 'ended a', 's', 's.1']) expect(afterAny(kept), kept).toBe('dependency');
});

test('a record that a lagging disk shows late releases it too', ({ folder, expect }) => {
  const appear = 'disk_lag=5; sleep() { mkdir "$0/late" && echo 1 0 exit 0 0 >"$0/late/exit"; }';
  expect(causeOf(folder, 'late', appear)).toBe('');
});
