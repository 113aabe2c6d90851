import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { slurmCluster } from '../support/testbed.ts';
import { test } from '../support/world.ts';

function copyExample(name, world) {
  cpSync(join(import.meta.dirname, '../../examples', name), world.project, { recursive: true });
  world.use('alpha', slurmCluster('alpha'));
}

describe.concurrent('the examples on alpha', () => {
  test('job-table gets the GPU that it asks for there', async ({ world, expect }) => {
    copyExample('job-table', world);
    const job = await world.json(['run', 'train']);
    expect(world.output(job.id, 'sortie.log')).toMatch(/^GPUs: \d\n/);
    expect(JSON.parse(world.output(job.id, 'model.json'))).toEqual({ slope: 3, offset: 1 });
  });

  test('batch-script keeps its directives, except the one that a flag overrides', async ({ world, expect }) => {
    copyExample('batch-script', world);
    const job = await world.json(['run', '--script', 'count.sbatch', '--gpus', '2', '--', 'README.md']);
    expect(job).toMatchObject({ name: 'count', state: 'succeeded' });
    expect(world.output(job.id, `logs/count-${job.nativeId}.out`)).toContain('CPUs: 2, GPUs: 2\n');
    expect(world.output(job.id, 'words.txt')).toMatch(/^\d+ README.md\n$/);
  });

  test("uv-project runs the job's own source in the prepared environment", async ({ world, expect }) => {
    copyExample('uv-project', world);
    const job = await world.json(['run', 'estimate']);
    expect(world.output(job.id, 'sortie.log')).toContain(`Running ${job.remoteDir}/work/src/estimate/__init__.py`);
    expect(Number(world.output(job.id, 'pi.txt'))).toBeCloseTo(Math.PI, 1);
  });
});
