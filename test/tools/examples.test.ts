import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from '../support/world.ts';

test('the example job-table runs both jobs, and a flag beats the table', async ({ world, expect }) => {
  cpSync(join(import.meta.dirname, '../../examples/job-table'), world.project, { recursive: true });
  expect(await world.json(['run', 'quick'])).toMatchObject({ name: 'quick', state: 'succeeded' });
  const job = await world.json(['run', 'train', '-e', 'RATE=0.5']);
  expect(world.output(job.id, 'sortie.log')).toContain('at rate 0.5');
  expect(JSON.parse(world.output(job.id, 'model.json'))).toEqual({ slope: 3, offset: 1 });
});
