import { inject, test } from 'vitest';
import { soak } from '../soak/soak.ts';

test('a short soak, with every kind of submission and of fault', { timeout: 480_000 }, async ({ expect }) => {
  const { text, problems } = await soak({ dist: inject('dist'), seed: 1, count: 20, limitMs: 180_000 });
  expect(problems, text).toEqual([]);
});
