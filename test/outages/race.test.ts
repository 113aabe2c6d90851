import { setTimeout as delay } from 'node:timers/promises';
import { seeded } from '../support/race-model.ts';
import { COUNTED, test } from '../support/race-track.ts';
import { becomes, HELD } from '../support/site.ts';
import { testbed } from '../support/testbed.ts';
import { until } from '../support/world.ts';

const ROUNDS = process.env.SORTIE_TEST_ALL ? 100 : 8;
const HOSTS = ['alpha', 'beta', 'kube'];
const isAccepted = (job) => [job, ...job.entrants].some(({ nativeId }) => nativeId);

test('runs where GPUs are free, and leaves the full clusters', async ({ world, track, expect, onTestFinished }) => {
  const fill = async (site) => {
    await site.ssh('sbatch -J filler -N2 --gres=gpu:4 -o /dev/null --wrap "sleep 300"');
    onTestFinished(() => site.admin('scancel --name=filler').then(() => site.drained('filler')));
  };
  const race = async (on, winner) => {
    const job = await world.json(['run', '--on', on, '--gpus', '4', ...COUNTED]);
    await track.cleared(job.id);
    expect(track.runs().filter((run) => run.startsWith(job.id))).toEqual([`${job.id} ${winner}`]);
  };
  await fill(track.alpha);
  await race('alpha,beta', 'beta');
  await fill(track.beta);
  await race('alpha,beta,kube', 'kube');
});

test('opens no gate while the home is cut off, and says so', async ({ world, track, expect, onTestFinished }) => {
  const queue = await track.kube.stoppedQueue();
  track.kube.configure({ queue: queue.name });
  const { id } = await track.queued(await world.submit(['--on', 'beta,kube', HELD, ...COUNTED]), 2);
  onTestFinished(() => testbed('mend', 'beta'));
  await testbed('cut', 'beta');
  await world.sortie(['logout', 'beta']);
  await queue.open();
  await becomes(
    world,
    id,
    ({ entrants, detail }) => entrants[1].state === 'waiting' && /^No gate can open/.test(detail),
  );
  expect((await world.json(['why'])).cause).toMatch(/^No gate can open while the race's home, beta, is out of reach/);
  expect(track.runs()).toEqual([]);
  await testbed('mend', 'beta');
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', cluster: 'kube' });
  await track.cleared(id);
  expect(track.runs()).toEqual([`${id} kube`]);
});

test(`R3 never runs twice in ${ROUNDS} races with clients killed and links cut`, {
  timeout: 180_000 + ROUNDS * 15_000,
}, async ({ world, track, expect, onTestFinished }) => {
  const random = seeded(Number(process.env.SORTIE_TEST_SEED ?? 1));
  onTestFinished(() => Promise.all(HOSTS.map((host) => testbed('mend', host))));
  const cut = async () => {
    const host = HOSTS[Math.floor(random() * 3)];
    const [before, length, dropsConnection] = [random() * 1200, random() * 1500, random() < 0.5];
    await delay(before);
    await testbed('cut', host);
    if (dropsConnection && host !== 'kube') await world.sortie(['logout', host]);
    await delay(length);
    await testbed('mend', host);
  };
  for (let round = 0; round < ROUNDS; round++) {
    // A home that starts late leaves the decision to the clients.
    const late = round % 4 < 2 ? [] : ['--sbatch=--begin=now+2'];
    const run = world.start(['run', '--on', HOSTS.join(), ...late, ...COUNTED]);
    const cutting = round % 2 ? cut() : undefined;
    await delay(200 + random() * 1500);
    // However slow this machine is, one race gets far enough to be taken up again.
    if (round === 0) await until('an entrant to be accepted', async () => (await world.json(['ls'])).some(isAccepted));
    run.child.kill('SIGKILL');
    await Promise.all([track.killKeepers(), cutting]);
  }

  const jobs = [];
  for (const { id } of await world.json(['ls', '--all'])) jobs.push(await world.json(['wait', id]));
  const ran = jobs.filter(({ state }) => state === 'succeeded');
  await track.cleared(...jobs.map(({ id }) => id));
  expect(track.runs().sort()).toEqual(ran.map(({ id, cluster }) => `${id} ${cluster}`).sort());
  // The others were cut off before any cluster took them.
  for (const job of jobs.filter((each) => !ran.includes(each)))
    expect([job.reason, job.entrants.filter(({ nativeId }) => nativeId)], JSON.stringify(job)).toEqual([
      'rejected',
      [],
    ]);
  expect(ran.length).toBeGreaterThan(0);
  if (process.env.SORTIE_TEST_ALL)
    console.log(`${jobs.length} races recorded; winners: ${ran.map(({ cluster }) => cluster)}`);
});
