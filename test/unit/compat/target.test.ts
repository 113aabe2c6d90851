import { expect, test } from 'vitest';
import { targetOf } from '../../../src/compat/target.ts';

test('SORTIE_ON names one cluster, with or without a queue', () => {
  expect(targetOf('csub', { SORTIE_ON: '' })).toEqual({ on: 'csub', cluster: 'csub' });
  expect(targetOf('csub', { SORTIE_ON: 'lab/h100' })).toEqual({ on: 'lab/h100', cluster: 'lab' });
  for (const SORTIE_ON of ['all', 'a,b']) expect(() => targetOf('csub', { SORTIE_ON })).toThrow('works on one cluster');
});
