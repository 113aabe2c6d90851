import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Mirror } from '../../src/backends/kubernetes/in-pod/mirror.ts';
import { MergedLog } from '../../src/backends/kubernetes/ranks/merged-log.ts';
import { mergeOutputs } from '../../src/backends/kubernetes/ranks/outputs.ts';
import { rankFilter, rankLabel } from '../../src/model/ranks.ts';

/** As latin1, with much that looks like a label. */
const textOf = (...more) => fc.string({ unit: fc.constantFrom('0', '1', '1: ', ':', ' ', '\r', '\xff', 'x', ...more) });
const sizes = fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 });

function filtered(log, rank, chunkSizes) {
  const filter = rankFilter(rank);
  let kept = '';
  for (let at = 0, turn = 0; at < log.length; turn++) {
    const end = at + chunkSizes[turn % chunkSizes.length];
    kept += filter(log.subarray(at, end)).toString('latin1');
    at = end;
  }
  return kept;
}

test("any chunking gives one rank's lines, and none of the scheduler's", () => {
  const lines = fc.array(fc.tuple(fc.constantFrom(0, 1, 11, undefined), textOf()));
  fc.assert(
    fc.property(lines, sizes, (all, chunkSizes) => {
      const log = all.map(([rank, text]) => `${rank === undefined ? 'srun: ' : rankLabel(rank, 12)}${text}\n`).join('');
      const own = all.flatMap(([rank, text]) => (rank === 1 ? [`${text}\n`] : [])).join('');
      expect(filtered(Buffer.from(log, 'latin1'), 1, chunkSizes)).toBe(own);
    }),
    { seed: 1 },
  );
});

test('any interleaving and any change of writer merge each log once', () => {
  const home = mkdtempSync(join(tmpdir(), 'sortie-merge-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const step = fc.oneof(fc.constant('reopen'), fc.tuple(fc.nat(1), fc.integer({ min: 1, max: 9 })));
  fc.assert(
    fc.property(fc.tuple(textOf('\n'), textOf('\n')), fc.array(step), (texts, steps) => {
      const mirror = new Mirror(home, 'job');
      mirror.remove();
      let log = new MergedLog(mirror, 2);
      let read = [0, 0];
      const feed = (rank, size) => {
        log.add(rank, Buffer.from(texts[rank].slice(read[rank], read[rank] + size), 'latin1'));
        read[rank] += size;
      };
      for (const each of steps) {
        if (each === 'reopen') {
          log.close();
          log = new MergedLog(mirror, 2);
          read = [log.offsetOf(0), log.offsetOf(1)];
        } else feed(...each);
      }
      for (const rank of [0, 1]) {
        feed(rank, texts[rank].length);
        log.add(rank);
      }
      log.close();
      const merged = readFileSync(join(home, 'pod-logs/job/log'));
      expect([0, 1].map((rank) => filtered(merged, rank, [7]))).toEqual(
        // A return ends a line that has text.
        texts.map((text) =>
          text
            .replace(/(?<![^\n])\r+/g, '')
            .replace(/\r+\n?/g, '\n')
            .replace(/([^\n])$/, '$1\n'),
        ),
      );
    }),
    { seed: 1 },
  );
});

test("lines that srun cut into pieces are joined, across another rank's", () => {
  const piece = 'x'.repeat(1024);
  const log = `1: ${piece}\n0: ${piece}\n1: y\n1: ${piece}\n1: \n1: ${piece.slice(1)}\n`;
  fc.assert(
    fc.property(sizes, (chunkSizes) => {
      expect(filtered(Buffer.from(log), 1, chunkSizes)).toBe(`${piece}y\n${piece}\n${piece.slice(1)}\n`);
    }),
    { seed: 1 },
  );
});

test('outputs that clash, as files or as folders, go under the rank', () => {
  const trees = [
    ['a', 'd/x', 'rank-1/a'],
    ['a', 'b', 'd', 'a2/y'],
    ['a/z', 'd/y'],
  ];
  const { files } = mergeOutputs(
    trees.map((paths, rank) => ({ name: `rank-${rank}`, outputs: { files: paths.map((path) => ({ path })) } })),
  );
  expect(files.map(({ path }) => path)).toEqual([
    ...trees[0],
    'rank-1.1/a',
    'b',
    'rank-1/d',
    'a2/y',
    'rank-2/a/z',
    'd/y',
  ]);
});
