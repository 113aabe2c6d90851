import { describe, expect, test } from 'vitest';
import { parseListing, selectOutputs } from '../../src/backends/outputs/listing.ts';
import { searchStarts } from '../../src/runner/output-globs.ts';
import { globMatcher } from '../../src/text/globs.ts';

describe('globs', () => {
  const paths = ['a.txt', '.hidden.txt', 'new\nline.txt', 'logs/b.txt', 'logs/deep/c.pt', 'run (1).pt', 'x[1].pt'];

  test.each([
    [[], paths],
    [['.'], paths],
    [['*.txt'], ['a.txt', '.hidden.txt', 'new\nline.txt']],
    [['./logs/'], ['logs/b.txt', 'logs/deep/c.pt']],
    [['logs/**/*.{pt,bin}'], ['logs/deep/c.pt']],
    [['logs', '!logs/deep'], ['logs/b.txt']],
    [
      ['!*.txt', '!*.pt'],
      ['logs/b.txt', 'logs/deep/c.pt'],
    ],
    [
      ['run (1).pt', 'x[1].pt'],
      ['run (1).pt', 'x[1].pt'],
    ],
    [['run (1)*'], ['run (1).pt']],
    [['log'], []],
  ])('%j', (globs, expected) => {
    expect(paths.filter(globMatcher(globs))).toEqual(expected);
  });

  test('a job searches only where a match can lie', () => {
    expect(searchStarts(['logs/*.txt', 'a b/**/x', 'a b/{c,d}', '!skip'])).toBe("./logs/*.txt ./'a b'");
  });
});

describe('a listing', () => {
  test('gives each file once, and skips what is not a line of it', () => {
    const lines = ['noise', '81ed|3|-5|7 a|./a|b', 'a1ff|4|9|8 b|.///nd///nx//n', '81ed|3|-5|7 a|./a|b', ''];
    expect(parseListing(lines.join('\n'))).toEqual([
      { path: 'a|b', isLink: false, bytes: 3, mode: 0o755, modifiedSeconds: -5, stamp: '3 7 a' },
      { path: '\nd/\nx\n', isLink: true, bytes: 4, mode: 0o777, modifiedSeconds: 9, stamp: '4 8 b' },
    ]);
  });

  test('leaves out links, and environments unless they are named', () => {
    const files = ['out', 'sortie-runs/old/out', 'data/x', 'env/pyvenv.cfg', 'env/lib/x', 'c/conda-meta/history'].map(
      (path) => ({ path }),
    );
    const select = (...outputs) => selectOutputs(files, { outputs, links: { data: '/d' } }).map(({ path }) => path);
    expect(select()).toEqual(['out']);
    expect(select('**/out')).toEqual(['out']);
    expect(select('!*.pt')).toEqual(['out']);
    expect(select('env/lib', 'data')).toEqual(['env/lib/x']);
  });
});
