import { test } from '../support/race-track.ts';
import { relayTo } from '../support/relay.ts';
import { sh } from '../support/site.ts';
import { ownPartition } from '../support/why.ts';
import { until } from '../support/world.ts';

const POINTS = 200;
const LIMIT = 12;
const LONG_MS = 900_000;
const note = (what) => `echo "${what} {{n}} $SORTIE_CLUSTER $SORTIE_JOB_ID $(date +%s)" >>"$RUNS"`;

/** All clusters share this machine's clock. Within one second, ends count first. */
function mostAtOnce(lines) {
  const steps = lines.map((line) => line.split(' ')).map((words) => [Number(words[4]), words[0] === 'start' ? 1 : -1]);
  let running = 0;
  return Math.max(...steps.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([, step]) => (running += step)));
}

test('each of 200 points runs once over alpha, beta and kube, with one filled midway and another cut off', {
  timeout: 2 * LONG_MS,
}, async ({ world, track, expect, onTestFinished }) => {
  const queue = await ownPartition(track.alpha, onTestFinished, 'nodes=alpha-n[1-2]');
  track.alpha.configure({ queue });
  const relay = await relayTo(world, track.beta, onTestFinished, ['ConnectTimeout 5']);
  const line = `${note('start')}; sleep 2; echo '{"score": {{n}}}' >metrics.json; ${note('end')}`;
  const points = ['--sweep', `n=0..${POINTS - 1}`, '--max-parallel', String(LIMIT)];
  const id = await world.submit(['--on', 'alpha,beta,kube', ...points, '--cpus', '1', '--memory', '200M', ...sh(line)]);
  const starts = (cluster = '') =>
    track.runs().filter((each) => each.startsWith('start') && each.includes(` ${cluster}`));
  await until(
    'all three to run some',
    () => ['alpha', 'beta', 'kube'].every((name) => starts(name).length >= 4),
    LONG_MS,
  );

  await track.alpha.admin(`scontrol update partition=${queue} state=down`);
  relay.freeze();
  relay.drop();
  const status = (fits) => async () => {
    const job = await world.json(['status', id]);
    return fits(job) && job;
  };
  const waitsOn = ({ tasks }, name) => tasks.filter(({ cluster, state }) => cluster === name && state === 'queued');
  const cut = await until(
    'beta to be stale',
    status((job) => job.stale),
    LONG_MS,
  );
  expect(waitsOn(cut, 'beta').length).toBeGreaterThan(0);
  await track.killKeepers();
  const moved = await until(
    "alpha's tasks to leave",
    status((job) => !waitsOn(job, 'alpha').length),
    LONG_MS,
  );
  expect(moved.stale).toBe(true);
  expect(waitsOn(moved, 'beta')).toEqual(waitsOn(cut, 'beta'));
  relay.thaw();

  const job = await world.json(['wait', id]);
  expect(job).toMatchObject({ state: 'succeeded', exitCode: 0, collected: true });
  const ran = starts().map((each) => each.split(' ').slice(1, 4));
  expect(ran.sort((a, b) => a[0] - b[0])).toEqual(
    job.tasks.map(({ index, cluster }) => [`${index}`, cluster, `${id}.${index}`]),
  );
  expect(ran).toHaveLength(POINTS);
  expect(starts('alpha').length).toBeLessThan(POINTS / 4);
  expect(mostAtOnce(track.runs())).toBeLessThanOrEqual(LIMIT);
  const { tasks } = await world.json(['status', id, '--sort', 'score', '--desc']);
  expect(tasks.map(({ metrics }) => metrics.score)).toEqual(job.tasks.map(({ index }) => index).reverse());
  expect(await world.json(['gc', id])).toMatchObject({ kept: [], failed: [] });
  await track.cleared(id);
});
