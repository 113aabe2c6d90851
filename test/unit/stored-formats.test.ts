import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { copyPodLogs } from '../../src/backends/kubernetes/in-pod/copy-log.ts';
import { Mirror } from '../../src/backends/kubernetes/in-pod/mirror.ts';
import { toJob } from '../../src/engine/job.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { test } from '../support/folder.ts';
import { treeOf } from '../support/tree.ts';

const FIXTURES = join(import.meta.dirname, '../fixtures/ledger-format-1');
const [NAME] = readdirSync(FIXTURES);
const TEXT = readFileSync(join(FIXTURES, NAME), 'utf8');

const keysOf = (value) =>
  value instanceof Object
    ? Object.entries(value).flatMap(([key, inner]) => [[key], ...keysOf(inner).map((keys) => [key, ...keys])])
    : [];

function replaced(keys, value) {
  const record = JSON.parse(TEXT);
  keys.slice(0, -1).reduce((table, key) => table[key], record)[keys.at(-1)] = value;
  return JSON.stringify(record);
}

test('a record with any damage can be shown, or is reported and kept', ({ folder, expect }) => {
  mkdirSync(join(folder, 'jobs'));
  const cut = fc.nat(TEXT.length).map((length) => TEXT.slice(0, length));
  const changed = fc
    .tuple(fc.constantFrom(...keysOf(JSON.parse(TEXT))), fc.constantFrom(undefined, null, 7, 'x', [], {}))
    .map(([keys, value]) => replaced(keys, value));
  const property = fc.property(fc.oneof(cut, changed, changed, changed), (text) => {
    const notes = [];
    const ledger = new Ledger(folder, (note) => notes.push(note));
    writeFileSync(join(folder, 'jobs', NAME), text);
    const [record] = ledger.readAll([NAME]);
    if (record) return void JSON.stringify(toJob(ledger, record));
    expect(notes).toHaveLength(1);
    expect(readFileSync(join(folder, notes[0].includes('Upgrade') ? 'jobs' : 'damaged', NAME), 'utf8')).toBe(text);
  });
  fc.assert(property, { seed: 10, numRuns: 1500 });
});

test("a newer copy of a pod's log is refused, and not rewritten", async ({ folder, expect }) => {
  const copy = join(folder, 'pod-logs/job');
  const files = { 'cursor.json': '{"format": 2, "bytes": 0}', log: 'text' };
  mkdirSync(copy, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(copy, name), text);
  await expect(copyPodLogs({ mirror: new Mirror(folder, 'job'), pods: [] })).rejects.toThrow('has format 2');
  expect(treeOf(copy)).toEqual(files);
});
