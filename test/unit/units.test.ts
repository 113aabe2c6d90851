import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SortieError } from '../../src/errors.ts';
import { nearest } from '../../src/text/suggest.ts';
import { parseDuration, parseGpus, parseSize } from '../../src/text/units.ts';

const seeded = { seed: 20_417, numRuns: 500 };

describe('parseDuration', () => {
  test.each([
    ['90s', 90],
    ['2d6h30m', 196_200],
    ['1.5h', 5400],
    ['1.1h', 3960],
    [' 4 H ', 14_400],
    ['30min', 1800],
    ['1 day 2 hours', 93_600],
    ['200ms', 0.2],
    ['1:30', 90],
    ['48:00:00', 172_800],
    ['2-6', 194_400],
    ['2-6:30', 196_200],
    ['0-00:00:05', 5],
  ])('%s is %d seconds', (text, seconds) => expect(parseDuration(text)).toBe(seconds));

  test.each(['', 'h', '-5m', '0', '0s', '0:00', '1h30', '1h30h', '30m1h', '1,5h', '4y', '1:2:3:4', '1e3s'])(
    'refuses "%s"',
    (text) => expect(() => parseDuration(text)).toThrow(SortieError),
  );

  test('asks for the unit of a bare number', () => {
    expect(() => parseDuration('12')).toThrow(expect.objectContaining({ hint: 'Write 12s, 12m or 12h.' }));
  });

  test("agrees with arithmetic, in its own form and in Slurm's", () => {
    const parts = fc.tuple(fc.nat(400), fc.nat(23), fc.nat(59), fc.integer({ min: 1, max: 59 }));
    const property = fc.property(parts, ([d, h, m, s]) => {
      for (const text of [`${d}d${h}h${m}m${s}s`, `${d}-${h}:${m}:${s}`, `${d * 24 + h}:${m}:${s}`]) {
        expect(parseDuration(text)).toBe(((d * 24 + h) * 60 + m) * 60 + s);
      }
    });
    fc.assert(property, seeded);
  });
});

describe('parseSize', () => {
  test.each(['16G', '16GB', '16Gi', '16GiB', '16 gb', '16384m'])('%s is 16 GiB', (text) => {
    expect(parseSize(text)).toBe(17_179_869_184);
  });

  test.each(['', '16', 'G', '-1G', '1,5G', '16X', '16GG', '99999999P'])('refuses "%s"', (text) => {
    expect(() => parseSize(text)).toThrow(SortieError);
  });

  test('takes a bare number as bytes only when asked to', () => {
    expect(parseSize('1000', { bareIsBytes: true })).toBe(1000);
  });

  test('every unit is a power of 1024', () => {
    const suffixes = fc.constantFrom('', 'B', 'i', 'iB');
    const property = fc.property(fc.nat(4000), fc.nat(3), suffixes, (quarters, unit, suffix) => {
      expect(parseSize(`${quarters / 4}${'KMGT'[unit]}${suffix}`)).toBe(quarters * 256 * 1024 ** unit);
    });
    fc.assert(property, seeded);
  });
});

describe('parseGpus', () => {
  test.each([
    ['2', { count: 2 }],
    ['0.5', { count: 0.5 }],
    ['H100:8', { type: 'h100', count: 8 }],
    ['h100', { type: 'h100', count: 1 }],
    ['2080ti', { type: '2080ti', count: 1 }],
    ['4090:2', { type: '4090', count: 2 }],
    ['a100_1g.10gb:1', { type: 'a100_1g.10gb', count: 1 }],
    ['gpu:2', { count: 2 }],
    ['gpu:a100:2', { type: 'a100', count: 2 }],
    ['0', undefined],
    ['a100:0', undefined],
    ['none', undefined],
  ])('reads %s', (text, gpus) => expect(parseGpus(text)).toEqual(gpus));

  test.each(['', '-1', '1.5', 'h100:', ':2', 'a100:two', 'a100,h100', '0,1', 'all', '8:h100'])(
    'refuses "%s"',
    (text) => {
      expect(() => parseGpus(text)).toThrow(SortieError);
    },
  );

  test('turns a leading count around in its hint', () => {
    expect(() => parseGpus('8xH100')).toThrow(expect.objectContaining({ hint: 'Write h100:8.' }));
  });

  test('keeps any type and count', () => {
    const types = fc.stringMatching(/^[AHLV][\w.-]{1,12}$/);
    const property = fc.property(types, fc.integer({ min: 1, max: 64 }), (type, count) => {
      expect(parseGpus(`${type}:${count}`)).toEqual({ type: type.toLowerCase(), count });
    });
    fc.assert(property, seeded);
  });
});

test('any text gives a positive amount or a usage error', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'0159.:- dhmsGib'), maxLength: 8 });
  const parsers = fc.constantFrom(
    parseDuration,
    (text: string) => parseSize(text) + 1,
    (text: string) => parseGpus(text)?.count ?? 1,
  );
  const property = fc.property(parsers, noise, (parse, text) => {
    try {
      return parse(text) > 0;
    } catch (error) {
      return error instanceof SortieError && error.kind === 'usage';
    }
  });
  fc.assert(property, { ...seeded, numRuns: 5000 });
});

test.each([
  ['gpu', 'gpus'],
  ['tiem', 'time'],
  ['mem', 'memory'],
  ['Env-File', 'env_file'],
  ['zebra', undefined],
])('the nearest to %s is %s', (word, meant) => {
  expect(nearest(word, ['cpus', 'gpus', 'time', 'memory', 'env', 'env_file'])).toBe(meant);
});
