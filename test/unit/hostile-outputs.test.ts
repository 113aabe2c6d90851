import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Header } from 'tar/header';
import { inlineOutputs } from '../../src/backends/kubernetes/in-pod/inline-outputs.ts';
import { mergeOutputs } from '../../src/backends/kubernetes/ranks/outputs.ts';
import { openEachTask } from '../../src/backends/kubernetes/sweeps/outputs.ts';
import { openShellOutputs } from '../../src/backends/outputs/over-shell.ts';
import { openShellTaskOutputs } from '../../src/backends/outputs/tasks-over-shell.ts';
import { fetchOutputs } from '../../src/engine/results/collect.ts';
import { OutputFolder } from '../../src/engine/results/output-folder.ts';
import { test } from '../support/folder.ts';
import { pathsIn, treeOf } from '../support/tree.ts';

const spec = { outputs: [], links: {} };
const job = { id: 'job', spec, status: { state: 'running' } };
const sweep = { id: 'job', spec: { ...spec, sweep: { axes: [] } }, status: { state: 'running' } };
const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const listingOf = (entries) =>
  entries
    .map(({ path, text, isLink, time }) => `${isLink ? 'a1ff' : '8fff'}|${text.length}|${time}|0|${path}\n`)
    .join('');

/** It also has entries that nobody asked for: a hard link out of the folder, and a file behind it. */
function archiveOf(entries, victim) {
  const block = (path, type, text) => {
    const content = Buffer.from(type === 'File' ? text : '');
    const bytes = Buffer.alloc(content.length ? 1024 : 512);
    new Header({ path, type, size: content.length, linkpath: type === 'File' ? '' : text }).encode(bytes);
    content.copy(bytes, 512);
    return bytes;
  };
  const asked = entries.map(({ path, text, isLink }) => block(path, isLink ? 'SymbolicLink' : 'File', text));
  return Buffer.concat([block('a', 'Link', victim), block('a', 'File', 'x'), block(victim, 'File', 'x'), ...asked]);
}

/** A cluster that sends these entries. With `isLarge` its archives are empty, so that each file comes alone. */
function shellOf(entries, victim, { prefix = '', isLarge = false } = {}) {
  const section = (mark, text = '') => [{ mark: mark.split(' ') }, { data: Buffer.from(text) }];
  const there = entries.map((entry) => ({ ...entry, path: prefix + entry.path }));
  return {
    async *stream({ script }) {
      const call = script.split('\n').at(-1);
      if (call.startsWith('send_small')) {
        yield* section('tar', isLarge ? '' : archiveOf(there, victim));
        yield* section('digests', entries.map(({ text }) => `${sha256(text)}  -\n`).join(''));
      } else if (call.startsWith('send_large')) {
        const { text = '' } = there.findLast(({ path }) => call.includes(path)) ?? {};
        yield* [{ data: Buffer.from(text) }, { mark: ['digest', sha256(text)] }];
      } else {
        const written = listingOf(entries).replace(/^(?=.)/gm, '+');
        yield* section('listing 100', `@job.0\n.81a4|0|1|0|ready\n${written}`);
      }
    },
  };
}

const inLog = (entries) =>
  inlineOutputs(Buffer.from(`${listingOf(entries)}\n${entries.map(({ text }) => text).join('')}`), spec) ?? {
    files: [],
  };

const WAYS = {
  'an archive': (entries, victim) => openShellOutputs(shellOf(entries, victim), '', job),
  'single files': (entries, victim) => openShellOutputs(shellOf(entries, victim, { isLarge: true }), '', job),
  "a sweep's archive": (entries, victim) =>
    openShellTaskOutputs(shellOf(entries, victim, { prefix: 'job.0/work/' }), '', sweep, [0]),
  "a pod's log": inLog,
  "the logs of a sweep's pods": (entries) =>
    openEachTask({ openOutputs: async () => inLog(entries), async *readLog() {} }, sweep, [0]),
  'several ranks': (entries) =>
    mergeOutputs([entries, entries.toReversed()].map((own, rank) => ({ name: `rank-${rank}`, outputs: inLog(own) }))),
};

const partOf = (...more) => fc.constantFrom('a', 'a', 'b', '..', '..', '.', '', 'victim', ...more);
const pathOf = (part) => fc.array(part, { minLength: 1, maxLength: 4 }).map((parts) => parts.join('/'));
const anyEntry = fc.record({
  path: fc.oneof(fc.constantFrom('a', 'b', 'a/b', 'b/a', 'a/victim'), pathOf(partOf('sortie.log', 'OUT', 'n\0'))),
  text: pathOf(partOf('OUT', 'n\0')),
  isLink: fc.boolean(),
  time: fc.constantFrom('1', '1', '1', '-1', '9'.repeat(20)),
});
/** Two pulls, as the second finds the links of the first. */
const anyPulls = fc.array(fc.array(anyEntry, { minLength: 1, maxLength: 6 }), { minLength: 2, maxLength: 2 });
const entry = (path, text, isLink = true) => ({ path, text, isLink, time: '1' });
const CLASSICS = [
  [[entry('../victim', 'x', false), entry('../../victim', 'x', false)], [entry('OUT/victim', 'x', false)]],
  [[entry('a', 'OUT')], [entry('a/victim', 'longer than the link', false)]],
  [[entry('a/b', '..'), entry('b', 'a/b/..')], [entry('b/victim', 'longer than the link', false)]],
  [[entry('a', '.')], [entry('a/a/a/b', '../../..')]],
];

test.for(Object.entries(WAYS))(
  'nothing in %s writes or leads outside the folder',
  async ([, open], { folder, expect }) => {
    let arrived = 0;
    const property = fc.asyncProperty(anyPulls, async (pulls) => {
      const top = mkdtempSync(join(folder, 'case-'));
      // Deep enough that a path that does climb out stays in the test's own folder.
      const project = join(top, '1/2/3');
      const dir = join(project, 'sortie-runs/job');
      mkdirSync(dir, { recursive: true });
      for (const place of [top, project, join(dir, '..')]) writeFileSync(join(place, 'victim'), 'mine');
      writeFileSync(join(dir, '../.gitignore'), '*\n');
      const outside = () => Object.entries(treeOf(top)).filter(([path]) => !/^state\/|\/(job|\.partial)\//.test(path));
      const before = outside();

      const context = { places: { home: join(top, 'state') }, watcher: {}, note() {} };
      const record = { id: 'job', project, spec, cluster: {}, status: { state: 'running' } };
      for (const entries of pulls) {
        const aimed = JSON.parse(JSON.stringify(entries).replaceAll('OUT', top));
        const outputs = await open(aimed, join(top, 'victim'));
        const here = new OutputFolder(context.places.home, record);
        arrived += (await fetchOutputs(context, { supports: { lagSeconds: 0 } }, record, outputs, {}, here)).files
          .length;
      }
      expect(outside()).toEqual(before);
      expect(readdirSync(join(dir, '..')).filter((name) => name !== '.partial')).toEqual([
        '.gitignore',
        'job',
        'victim',
      ]);
      for (const path of pathsIn(dir)) {
        expect(`${resolved(join(dir, path)) ?? dir}/`.startsWith(`${dir}/`), path).toBe(true);
        expect(lstatSync(join(dir, path)).mode & 0o7000).toBe(0);
      }
    });
    await fc.assert(property, { seed: 10, numRuns: 60, examples: CLASSICS.map((pulls) => [pulls]) });
    expect(arrived).toBeGreaterThan(20);
  },
);

function resolved(path) {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}
