import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { layOutRelease } from '../support/released.ts';
import { test } from '../support/world.ts';

const folderOf = (world, id) => join(world.home, 'local/jobs', id);
const idsOf = (jobs) => jobs.map(({ id }) => id).sort();

describe.concurrent('what release 0.1.0 left', () => {
  test('is listed as it ended, with its logs', async ({ world, expect }) => {
    const ids = layOutRelease(world, ['pulled', 'unpulled', 'failed', 'swept']);
    const jobs = Object.fromEntries((await world.json(['ls'])).map((job) => [job.name, job]));
    expect(jobs).toMatchObject({
      pulled: { state: 'succeeded', exitCode: 0, collected: true },
      unpulled: { state: 'succeeded', exitCode: 0, collected: false },
      failed: { state: 'failed', exitCode: 3, collected: false },
      swept: { state: 'failed', taskCount: 2 },
    });
    expect((await world.json(['status'])).id).toBe(ids.unpulled);
    expect((await world.sortie(['logs', 'unpulled'])).stdout).toBe('first\n');
    expect((await world.sortie(['logs', `${ids.swept}.1`])).stdout).toBe('2\n');
    expect((await world.json(['why', 'failed'])).logTail).toEqual(['broken']);
  });

  test('stays until it is home, and then goes', async ({ world, expect }) => {
    const ids = layOutRelease(world, ['pulled', 'unpulled', 'failed', 'partly', 'swept']);
    const first = await world.json(['gc']);
    expect([idsOf(first.removed), idsOf(first.kept)]).toEqual([
      [ids.pulled, ids.swept],
      [ids.failed, ids.partly, ids.unpulled],
    ]);
    expect(existsSync(join(folderOf(world, ids.partly), 'work/ckpt/model'))).toBe(true);
    expect(await world.sortie(['wait', ids.unpulled])).toMatchObject({ code: 0 });
    expect(world.outputs(ids.unpulled)).toEqual(['ckpt/model', 'score']);
    expect(await world.sortie(['wait', ids.failed])).toMatchObject({ code: 3 });
    expect([world.output(ids.failed, 'ckpt'), world.output(ids.failed, 'sortie.log')]).toEqual(['half\n', 'broken\n']);
    await world.json(['pull', ids.partly, '--all']);
    expect(world.output(ids.partly, 'ckpt/model')).toBe('weights\n');
    expect(idsOf((await world.json(['gc'])).removed)).toEqual([ids.failed, ids.partly, ids.unpulled]);
    expect(Object.values(ids).filter((id) => existsSync(folderOf(world, id)))).toEqual([]);
    expect((await world.sortie(['logs', ids.pulled])).stdout).toBe('first\n');
  });

  test('is not fetched twice', async ({ world, expect }) => {
    const { pulled } = layOutRelease(world, ['pulled']);
    expect((await world.sortie(['pull', pulled])).stderr).toContain('Nothing new');
    expect(world.outputs(pulled)).toEqual(['ckpt/model', 'score']);
  });

  test('stays if the copy at home has been overwritten at the same size', async ({ world, expect }) => {
    const { pulled } = layOutRelease(world, ['pulled']);
    world.write({ [`sortie-runs/${pulled}/ckpt/model`]: 'garbage\n' });
    expect(idsOf((await world.json(['gc'])).kept)).toEqual([pulled]);
  });

  test('comes home after a move to another disk', async ({ world, expect }) => {
    const { unpulled } = layOutRelease(world, ['unpulled'], { isMoved: true });
    expect(await world.json(['wait', unpulled])).toMatchObject({ exitCode: 0, collected: true });
    expect(world.output(unpulled, 'ckpt/model')).toBe('weights\n');
  });

  test('runs again from its own snapshot, in a root that is now private', async ({ world, expect }) => {
    const ids = layOutRelease(world, ['pulled', 'swept', 'prepared']);
    world.write({ input: 'later\n' });
    expect(await world.sortie(['rerun', ids.pulled])).toMatchObject({ code: 0, stdout: 'first\n' });
    expect(await world.sortie(['rerun', ids.prepared])).toMatchObject({ code: 0, stdout: 'first\n' });
    const again = await world.json(['rerun', ids.swept, '--failed']);
    expect([again.taskCount, world.output(again.id, '0/n')]).toEqual([1, '2\n']);
    expect((await world.sortie(['run', 'prepared'])).stdout).toBe('later\n');
    expect(statSync(join(world.home, 'local')).mode & 0o077).toBe(0);
  });

  test('is resumed, with changes', async ({ world, expect }) => {
    const { unpulled } = layOutRelease(world, ['unpulled']);
    const resumed = await world.sortie(['resume', unpulled, '-e', 'A=b', '--', 'sh', '-c', 'echo $A; cat ckpt/model']);
    expect(resumed).toMatchObject({ code: 0, stdout: 'b\nweights\n' });
  });

  test('has its held job sent', async ({ world, expect }) => {
    const { held } = layOutRelease(world, ['unpulled', 'held']);
    expect(await world.json(['wait', held])).toMatchObject({ exitCode: 0 });
    expect(world.output(held, 'sortie.log')).toBe('weights\n');
  });

  test('has its load test reported on and cleaned', async ({ world, expect }) => {
    layOutRelease(world, []);
    const { code, stdout } = await world.sortie(['load', 'report', '../load', '--json']);
    expect([code, JSON.parse(stdout).runs[0].stages.finished.count]).toEqual([0, 2]);
    expect(await world.sortie(['load', 'clean', '../load', '-y'])).toMatchObject({ code: 0 });
  });
});
