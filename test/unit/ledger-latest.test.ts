import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ledger } from '../../src/ledger/ledger.ts';
import { test } from '../support/folder.ts';

test('the latest jobs come with the older ones that are named, and with no entrant', ({ folder, expect }) => {
  const [open, old, race, entrant, last] = ['open', 'old', 'race', 'race-e1', 'last'].map(
    (id, at) => `${at}.ab.${id}.json`,
  );
  mkdirSync(join(folder, 'jobs'));
  for (const file of [last, old, entrant, open, race, '.stray']) writeFileSync(join(folder, 'jobs', file), '');
  const ledger = new Ledger(folder, () => {});
  expect(ledger.latest(2, new Set(['open', 'last']))).toEqual({ files: [open, race, last], leftOut: 1 });
  expect(ledger.latest(Infinity, new Set(['open']))).toEqual({ files: [open, old, race, last], leftOut: 0 });
});
