import { chmodSync, lstatSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diskPath } from '../../../src/text/bytes.ts';
import { NOT_UTF8, Project } from './project.ts';

// Few names, so that edits keep landing on each other's files and folders.
const name = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom('a', 'b') },
  fc.constantFrom('a-b', '- \n', NOT_UTF8, 'é'.repeat(60)),
);
const path = fc.array(name, { minLength: 1, maxLength: 3 });
const edit = fc.oneof(
  fc.record({
    kind: fc.constant('write'),
    path,
    size: fc.constantFrom(0, 1, 511, 512, 513, 5000),
    fill: fc.nat(255),
    mode: fc.constantFrom(0o644, 0o644, 0o755, 0o444),
  }),
  fc.record({ kind: fc.constant('link'), path, target: fc.constantFrom('a', 'b', '.', '../a') }),
  fc.record({ kind: fc.constant('remove'), path }),
);
type Edit = typeof edit extends fc.Arbitrary<infer Value> ? Value : never;

function apply(project: Project, change: Edit): void {
  const target = change.path.join('/');
  const stateOf = (relative: string) => lstatSync(diskPath(project.path(relative)), { throwIfNoEntry: false });
  for (let depth = 1; depth < change.path.length; depth++) {
    const above = change.path.slice(0, depth).join('/');
    if (stateOf(above)?.isDirectory() === false) project.remove(above);
  }
  const old = stateOf(target);
  const editsInPlace = change.kind === 'write' && old?.isFile() && old.mode & 0o200;
  if (old && !editsInPlace) project.remove(target);
  mkdirSync(diskPath(dirname(project.path(target))), { recursive: true });
  if (change.kind === 'link') project.link(target, change.target);
  if (change.kind === 'write') {
    project.write({ [target]: Buffer.alloc(change.size, change.fill) });
    chmodSync(diskPath(project.path(target)), change.mode);
  }
}

test.each(['in git', 'outside git'])(
  'after any edits %s, unpacking gives the folder',
  { timeout: 300_000 },
  async (place) => {
    const step = fc.record({ edits: fc.array(edit, { minLength: 1, maxLength: 4 }), staged: fc.boolean() });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 14, maxLength: 20 }), async (steps) => {
        const project = new Project({ ballast: Buffer.alloc(100_000) });
        if (place === 'in git') project.init();
        for (const { edits, staged } of steps) {
          for (const change of edits) apply(project, change);
          const snapshot = await project.take();
          expect(snapshot.packs.length).toBeLessThanOrEqual(9);
          project.expectToEqualFolder(snapshot);
          if (place === 'in git' && staged) project.git('add', '-A');
        }
      }),
      { seed: 7, numRuns: process.env.SORTIE_TEST_ALL ? 6 : 2, endOnFailure: true },
    );
  },
);
