import { randomBytes } from 'node:crypto';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { POD_GATE } from '../support/kube-site.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { COUNT, COUNTED, test } from '../support/race-track.ts';
import { HELD, prints, sh } from '../support/site.ts';
import { slurmCluster } from '../support/testbed.ts';
import { explained } from '../support/why.ts';
import { until } from '../support/world.ts';

const RACES = process.env.SORTIE_TEST_ALL ? 100 : 10;
const statesOf = ({ entrants }) => Object.fromEntries(entrants.map(({ name, state }) => [name, state]));

/** Races two held Slurm entrants, and kills the keeper. */
async function abandoned({ world, track }, flags = [], command = COUNTED) {
  const job = await track.queued(await world.submit(['--on', 'alpha,beta', HELD, ...flags, ...command]), 2);
  await track.killKeepers();
  const [home, other] = job.entrants[0].home ? ['alpha', 'beta'] : ['beta', 'alpha'];
  const otherId = `${job.id}-e${other === 'alpha' ? 1 : 2}`;
  return { job, home, other, otherId, otherFolder: `root/jobs/${otherId}` };
}

describe.concurrent('a race', () => {
  test(`R2 runs an instant command once in each of ${RACES} races, and leaves nothing`, {
    timeout: 60_000 + RACES * 10_000,
  }, async ({ world, track, expect }) => {
    const orders = ['alpha,beta,kube', 'kube,beta,alpha'];
    const jobs = [];
    for (let race = 0; race < RACES; race++) jobs.push(await world.json(['run', '--on', orders[race % 2], ...COUNTED]));
    await track.cleared(...jobs.map(({ id }) => id));
    await track.settled();
    expect(track.runs().sort()).toEqual(jobs.map(({ id, cluster }) => `${id} ${cluster}`).sort());
    const listed = await world.json(['ls', '--all']);
    expect(listed.map(({ id, state }) => [id, state])).toEqual(jobs.map(({ id }) => [id, 'succeeded']));
    expect(listed.flatMap(({ entrants }) => entrants.map(({ state }) => state))).toEqual(
      Array(2 * RACES).fill('withdrawn'),
    );
    const folders = ['alpha', 'beta'].flatMap((host) => readdirSync(track[host].path('root/jobs')));
    expect(folders).toHaveLength(jobs.filter(({ cluster }) => cluster !== 'kube').length);
  });

  test('is one job to every verb, with the settings of the place that wins', async ({ world, track, expect }) => {
    const run = `${COUNT}; echo "$WHERE $SLURM_JOB_PARTITION $SLURM_JOB_ACCOUNT"; echo 7 >result; exit 3`;
    const on_cluster = { 'alpha/main': { sbatch: ['--hold'] }, alpha: { env: { WHERE: 'here' } } };
    track.configure({ jobs: { train: { run, on: ['alpha/main', 'alpha/hidden@lab'], on_cluster } } });
    const dry = await world.json(['run', 'train', '--dry-run']);
    expect(dry.request).toMatch(/# Entrant alpha\/main\n.*--hold.*# Entrant alpha\/hidden@lab\n.*--account=lab/s);

    const ran = await world.sortie(['run', 'train', '--key', 'k']);
    expect(ran).toMatchObject({ code: 3, stdout: 'here hidden lab\n' });
    await track.settled();
    const job = await world.json(['status', 'train']);
    expect(job).toMatchObject({ id: expect.stringMatching(/^train-\w{6}$/), cluster: 'alpha', exitCode: 3 });
    expect(statesOf(job)).toEqual({ 'alpha/main': 'withdrawn' });
    expect(world.output(job.id, 'result')).toBe('7\n');
    for (const word of [job.id.slice(0, -2), `${job.id}-e1`]) expect(await world.json(['wait', word])).toEqual(job);
    expect(await world.json(['run', 'train', '--key', 'k'])).toEqual(job);
    expect(await world.json(['ls'])).toEqual([job]);
    expect((await world.json(['gc'])).removed).toEqual([{ id: job.id, cluster: 'alpha' }]);
    expect((await world.sortie(['logs'])).stdout).toBe(ran.stdout);
    expect(track.runs()).toEqual([`${job.id} alpha`]);
  });

  test('R1 waits for no slow, refusing or unreachable place, and withdraws what lands late', async ({
    world,
    track,
    expect,
  }) => {
    track.alpha.shim('sbatch', `touch $here/called; ${track.alpha.gate()}; $real --hold "$@"; touch $here/landed`);
    track.beta.shim('sbatch', `echo 'sbatch: error: Invalid account' >&2; exit 1`);
    world.write({ '../closed-port': 'HostName 127.0.0.1\nPort 1\n' });
    world.use('dead', slurmCluster('dead', { ssh_config: join(world.root, 'closed-port') }));
    world.use('off', slurmCluster('alpha', { enabled: false }));
    const queue = await track.kube.stoppedQueue();
    track.kube.configure({ queue: queue.name });
    const run = world.start(['run', '--json', '--on', 'all', ...COUNTED]);
    await track.alpha.appears('called');
    await prints(run, 'beta: refused', 'stderr');
    await prints(run, 'dead: skipped', 'stderr');
    await queue.open();
    const { code, stdout, stderr } = await run.done;
    const job = JSON.parse(stdout);
    expect([code, job.cluster], stderr).toEqual([0, 'kube']);
    expect(statesOf(job)).toEqual({ alpha: 'withdrawing', beta: 'refused', dead: 'skipped', off: 'skipped' });
    expect(stderr).toMatch(/Invalid account/);
    expect(stderr).toContain('off: skipped. It has enabled = false.');
    track.alpha.write('go');
    await track.alpha.appears('landed');
    await track.cleared(job.id);
    expect(track.runs()).toEqual([`${job.id} kube`]);
  });

  test('exits 125 with each reason when all refuse, and 2 when the request is bad', async ({
    world,
    track,
    expect,
  }) => {
    const refused = await world.sortie([
      'run',
      '-d',
      '--on',
      'alpha/nope,beta,kube/gone,local',
      '--gpus',
      '9',
      ...COUNTED,
    ]);
    expect(refused).toMatchObject({ code: 125, stdout: '' });
    for (const reason of [
      /alpha\/nope: .*invalid partition/is,
      /beta: .*node configuration/s,
      /kube\/gone: .*no queue "gone"/,
      /local: .*GPUs/,
    ])
      expect(refused.stderr).toMatch(reason);
    expect(await world.json(['wait'])).toMatchObject({ state: 'failed', reason: 'rejected', exitCode: 125 });
    for (const flags of [
      ['--on', 'alpha,beta', '--gpus', 'x:y'],
      ['--on', 'alpha,all'],
      ['--on', 'alpha/,beta'],
    ])
      expect((await world.sortie(['run', ...flags, ...COUNTED])).code).toBe(2);
    expect(await world.json(['ls'])).toHaveLength(1);
    expect(track.runs()).toEqual([]);
  });

  test('shows a live table, and withdraws every entrant on Ctrl-C', async ({ world, track, expect }) => {
    track.kube.configure({ queue: (await track.kube.stoppedQueue()).name });
    const terminal = onTerminal(world, `TERM=xterm sortie run --on alpha,kube ${HELD} -- true`);
    await until(
      'the table',
      () =>
        /alpha \(home\) +\d+ +queued +It is held/.test(terminal.stdout) && /kube +\S+ +queued/.test(terminal.stdout),
    );
    const why = await explained(world, 'project', ({ entrants }) =>
      entrants.every(({ waitingHelps }) => waitingHelps !== 'unknown'),
    );
    expect(why.entrants.map(({ name, waitingHelps }) => [name, waitingHelps])).toEqual([
      ['alpha', 'blocked'],
      ['kube', 'blocked'],
    ]);
    expect(why.waitingHelps).toBe('blocked');
    terminal.type('\x03');
    const { code, stdout } = await terminal.done;
    expect(code, stdout).toBe(130);
    const job = await world.json(['wait']);
    expect(job.state).toBe('cancelled');
    expect(statesOf(job)).toEqual({ alpha: 'withdrawn', kube: 'withdrawn' });
    await track.cleared(job.id);
  });

  test('never runs after a cancel that comes while it is being sent', async ({ world, track, expect }) => {
    track.alpha.configure({
      prepare: { run: `touch ${track.alpha.dir}/preparing; ${track.alpha.gate()}`, files: ['lock'] },
    });
    track.beta.shim('sbatch', `touch $here/called; ${track.beta.gate()}; $real "$@"; touch $here/landed`);
    world.write({ lock: '' });
    const run = world.start(['run', '--on', 'alpha,beta', ...COUNTED]);
    await Promise.all([track.alpha.appears('preparing'), track.beta.appears('called')]);
    run.child.kill('SIGINT');
    expect((await run.done).code).toBe(130);
    for (const site of [track.alpha, track.beta]) site.write('go');
    await track.beta.appears('landed');
    await track.settled();
    const job = await world.json(['wait']);
    await track.cleared(job.id);
    expect([job.state, track.runs()]).toEqual(['cancelled', []]);
  });

  test('with no client, the others give their resources back and the home runs', async ({ world, track, expect }) => {
    const { job, home, other, otherId, otherFolder } = await abandoned({ world, track }, ['--gate-time', '1s']);
    await track.release(job, other);
    await track[other].drained(otherId);
    expect(track[other].lines(`${otherFolder}/gate`)).toEqual(['expired']);
    await track.release(job, home);
    await track.cleared(job.id);
    expect(track.runs()).toEqual([`${job.id} ${home}`]);
    expect(await world.json(['wait'])).toMatchObject({ state: 'succeeded', cluster: home });
    await track.settled();
    expect(await track.left(job.id)).toEqual([]);
  });

  test("the next command finishes a dead client's decision, which the home obeys", async ({ world, track, expect }) => {
    const { job, home, other, otherId, otherFolder } = await abandoned({ world, track }, ['--gate-time', '10m']);
    await track.release(job, other);
    await track[other].appears(`${otherFolder}/waiting`);
    track[home].write(`root/claims/${job.id}.round-1`, `${otherId}\n`);
    await track.release(job, home);
    await track[home].drained(`${job.id}-e1`, `${job.id}-e2`);
    expect(track.runs()).toEqual([]);
    await world.json(['ls']);
    await track.cleared(job.id);
    expect(track.runs()).toEqual([`${job.id} ${other}`]);
  });

  test('races again, only with the secrets that it was submitted with, if the chosen gate has expired', async ({
    world,
    track,
    expect,
  }) => {
    world.write({ 'keys.env': 'TOKEN=old' });
    const flags = ['--gate-time', '1s', '--env-file', 'keys.env'];
    const { job, home, other, otherId } = await abandoned({ world, track }, flags, sh(`${COUNT}; echo $TOKEN`));
    track[home].write(`root/claims/${job.id}.round-1`, `${otherId}\n`);
    for (const name of [home, other]) await track.release(job, name);
    await track.cleared(job.id);
    world.write({ 'keys.env': 'TOKEN=new' });
    await until('the race to say what it needs', async () => /has TOKEN/.test((await world.json(['status'])).detail));
    await track.settled();
    expect(await track.left(job.id)).toEqual([]);
    world.write({ 'keys.env': 'TOKEN=old' });
    const again = await track.queued(job.id, 2);
    expect(track.runs()).toEqual([]);
    await track.release(again, again.entrants.find((entrant) => entrant.home).name);
    expect((await world.sortie(['logs', '-f'])).stdout).toBe('old\n');
    await track.cleared(job.id);
    expect(track.runs()).toHaveLength(1);
  });

  test('gives up a home whose disk cannot be written, and runs elsewhere', async ({ world, track, expect }) => {
    const { job, home, other } = await abandoned({ world, track }, ['--gate-time', '10m']);
    chmodSync(track[home].path('root/claims'), 0o500);
    await track.release(job, other);
    const ended = await world.json(['wait']);
    expect(ended).toMatchObject({ state: 'succeeded', cluster: other });
    expect(ended.entrants).toMatchObject([{ name: home, detail: expect.stringContaining('cannot write') }]);
    await track.cleared(job.id);
    expect(track.runs()).toEqual([`${job.id} ${other}`]);
  });

  test('opens every rank of a winner on Kubernetes, and streams it a large folder', async ({
    world,
    track,
    expect,
  }) => {
    world.write({ 'large.bin': randomBytes(3 * 2 ** 20) });
    const job = await world.json([
      'run',
      '--on',
      'alpha,kube',
      HELD,
      '--nodes',
      '2',
      ...sh(`test -s large.bin && ${COUNT}`),
    ]);
    expect(job.state).toBe('succeeded');
    expect(track.runs()).toEqual([`${job.id} kube`, `${job.id} kube`]);
  });

  test("lets the winner's next pod run with no client", async ({ world, track, expect }) => {
    const line = `${COUNT}; [ "$(wc -l <"$RUNS")" = 2 ] || { ${POD_GATE}; exit 1; }`;
    const id = await world.submit(['--on', 'kube,kube/cpu-queue', '--retries', '1', ...sh(line)]);
    await until('the first attempt', () => track.runs().length === 1);
    await track.settled();
    await track.kube.openGate((await world.json(['status'])).nativeId);
    await until('the second attempt', () => track.runs().length === 2);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', attempt: 2 });
  });
});
