import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { globPattern } from '../../src/runner/glob-pattern.ts';
import { globMatcher } from '../../src/text/globs.ts';

const PATHS = [
  ...['last.pt', 'lastxpt', '.hidden.pt', 'ckpt', 'ckpt/a.pt', 'ckpt/deep/b.pt', 'ckpt-2/c', 'out/ckpt/d.pt'],
  ...['step-1.pt', 'step-4.pt', 'step-é.pt', 'a b/(c)|d+$^.pt', 'run[1]/x', 'run1/x', 'back\\slash', '{x}'],
];
const GLOBS = [
  ...[
    '*.pt',
    '**/*.pt',
    '**',
    '.',
    './ckpt/',
    'ckpt*',
    'ckpt/**/*.pt',
    '**/ckpt',
    'ckpt/*.pt',
    '{last.pt,ckpt/{a,z}.pt}',
  ],
  ...['step-?.pt', 'step-[1-3].pt', 'step-[^1].pt', 'step-{1..3}.pt', 'a b/(c)|d+$^.pt', 'run[1]', 'run\\[1\\]', '{x}'],
];

test.for([['awk'], ['busybox', 'awk']])('%s takes the same files for a glob as the client does', ([awk, ...words]) => {
  for (const glob of GLOBS) {
    const env = { PATH: process.env.PATH, LC_ALL: 'C', pattern: globPattern([glob]) };
    const taken = execFileSync(awk, [...words, '$0 ~ ENVIRON["pattern"]'], { input: PATHS.join('\n'), env });
    expect([glob, ...String(taken).split('\n').slice(0, -1)]).toEqual([glob, ...PATHS.filter(globMatcher([glob]))]);
  }
});
