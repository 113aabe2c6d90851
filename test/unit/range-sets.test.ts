import { expect, test } from 'vitest';
import { difference, intersection, sizeOf, union } from '../../src/text/range-sets.ts';
import { formatRanges } from '../../src/text/ranges.ts';

test('sets as ranges agree with sets of bits, for all subsets of six numbers', () => {
  const members = (bits) => [0, 1, 2, 3, 4, 5].filter((number) => bits & (1 << number));
  const text = (bits) => formatRanges(members(bits));
  for (let a = 0; a < 64; a++) {
    expect(sizeOf(text(a))).toBe(members(a).length);
    for (let b = 0; b < 64; b++)
      expect([union, intersection, difference].map((combine) => combine(text(a), text(b)))).toEqual(
        [a | b, a & b, a & ~b].map(text),
      );
  }
});
