import { expect, test } from 'vitest';
import { parseFileTime } from '../../../src/backends/kubernetes/workspace/file-time.ts';

test.for([
  ['1767225600 2026-01-01 09:00:00.250000000 +0900', 1767225600250],
  ['1767225600 2026-01-01 09:00:00.250000000', 1767225600250],
  ['1767225600 2026-01-01 00:00:00', 1767225600000],
  ['', undefined],
])('the time of a file is read from "%s" whatever the time zone', ([text, expected]) => {
  expect(parseFileTime(text)).toBe(expected);
});
