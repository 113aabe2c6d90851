import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { holderOf } from '../support/keeper.ts';
import { test } from '../support/race-track.ts';
import { until } from '../support/world.ts';

/** Each step notes on its cluster's own disk that it ran. */
function project(world, [prep, train, last], more = {}) {
  const step = (name, on, needs) => ({ on, needs, inputs: [`${name}.sh`], run: `echo ${name} >>$RUNS; sh ${name}.sh` });
  const jobs = {
    prep: step('prep', prep, undefined),
    train: step('train', train, ['prep']),
    eval: { ...step('eval', last, ['train']), ...more },
  };
  world.write({
    'sortie.toml': stringify({ jobs }),
    'prep.sh': 'echo tokens >tokens\n',
    'train.sh': 'sed s/^/small-/ "$SORTIE_FROM_PREP/tokens" >model\n',
    'eval.sh': 'sed s/^/scored-/ "$SORTIE_FROM_TRAIN/model" >score\n',
  });
}

test.concurrent.for([[['alpha', 'beta', 'beta']], [['kube', 'alpha', 'kube']]])(
  'a pipeline on %s runs each step once, until an edit reaches it',
  { timeout: 400_000 },
  async ([places], { world, track, expect }) => {
    project(world, places);
    const score = async () => {
      const { state, outputDir, steps } = await world.json(['run', 'eval']);
      expect(state, JSON.stringify(steps)).toBe('succeeded');
      expect(steps.map(({ job }) => job.cluster)).toEqual(places);
      return readFileSync(join(outputDir, 'eval/score'), 'utf8');
    };
    expect(await score()).toBe('scored-small-tokens\n');
    utimesSync(join(world.project, 'prep.sh'), new Date(), new Date());
    expect(await score()).toBe('scored-small-tokens\n');
    expect(track.runs().sort()).toEqual(['eval', 'prep', 'train']);
    world.write({ 'train.sh': 'sed s/^/large-/ "$SORTIE_FROM_PREP/tokens" >model\n' });
    expect(await score()).toBe('scored-large-tokens\n');
    expect(track.runs().sort()).toEqual(['eval', 'eval', 'prep', 'train', 'train']);
  },
);

test.concurrent('steps on one Slurm cluster need no client', async ({ world, track, expect }) => {
  project(world, ['alpha', 'alpha', 'alpha']);
  world.write({ 'prep.sh': `${track.alpha.gate()}; echo tokens >tokens\n` });
  const { id, steps, detail } = await world.json(['run', '-d', 'eval']);
  expect(detail).not.toContain('This machine');
  expect(steps.map(({ job }) => [job.nativeId, holderOf(world, `keeper-${job.id}`)])).toEqual(
    Array(3).fill([expect.any(String), undefined]),
  );
  track.alpha.write('go');
  await until('the score', () => track.alpha.lines(`root/jobs/${steps[2].job.id}/work/score`).length);
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
  expect(world.output(id, 'eval/score')).toBe('scored-small-tokens\n');
});

test.concurrent('if the scheduler refuses a step, those before it are cancelled', async ({ world, track, expect }) => {
  project(world, ['alpha', 'alpha', 'alpha'], { queue: 'nowhere' });
  world.write({ 'prep.sh': `${track.alpha.gate()}\n` });
  const { code, stderr } = await world.sortie(['run', '-d', 'eval']);
  expect(code).toBe(125);
  expect(stderr).toMatch(/for its step eval: .*partition.*Its other steps are cancelled: prep-\w+, train-\w+\./s);
  expect((await world.json(['ls'])).map(({ state }) => state)).toEqual(['cancelled', 'cancelled', 'failed']);
});
