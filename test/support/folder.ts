import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base } from 'vitest';
import { cleanUp } from './clean-up.ts';

/** `test('...', ({ folder }) => ...)` gets an empty folder. */
export const test = base.extend<{ folder: string }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  folder: async ({}, use) => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'sortie-test-')));
    await use(folder);
    await cleanUp(folder);
  },
});
