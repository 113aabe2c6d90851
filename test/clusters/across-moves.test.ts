import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { adopted, otherLaptop } from '../support/other-laptop.ts';
import { seeded } from '../support/race-model.ts';
import { counting, inTurn, logOf, test } from '../support/race-moves.ts';
import { relayTo } from '../support/relay.ts';
import { becomes, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const ALL = ['--on', 'alpha,beta,kube'];
const SEEDS = process.env.SORTIE_TEST_ALL ? [1, 2, 3, 4, 5, 6] : [1];
const placesOf = ({ stays }) => stays.map((stay) => `${stay.firstAttempt}-${stay.lastAttempt} ${stay.cluster}`);
const isQueuedOn = (name) => (job) =>
  job.attempt > 1 && job.entrants.some((entrant) => entrant.name === name && entrant.state === 'queued');

/** Submits a counter, and gives its id once it runs on `first`, where nothing will start after it. */
async function startedOn({ world, circuit }, first, args) {
  await circuit.open(first);
  const id = await world.submit(args);
  await circuit.begun(1);
  await circuit.close(first);
  return id;
}

describe.concurrent('a job that moves', { timeout: 600_000 }, () => {
  test('goes from a full alpha to beta and then to kube, as one job', async ({ world, track, circuit, expect }) => {
    await circuit.open('alpha');
    const run = world.start(['run', ...ALL, ...counting(3, ['--checkpoint', 'ckpt'], '20s')]);
    await circuit.begun(1);
    await circuit.fill('alpha');
    const { id } = await becomes(world, (await world.json(['status'])).id, ({ state }) => state === 'running');
    const follower = world.start(['logs', '-f', id]);
    const later = await world.submit([
      '--on',
      'local',
      '--from',
      id,
      ...sh('cd "$SORTIE_FROM" && cat ckpt/count last seen-*'),
    ]);

    expect(await becomes(world, id, isQueuedOn('beta'))).toMatchObject({ state: 'queued', attempt: 2, moves: true });
    expect((await world.sortie(['logs', id])).stdout).toBe(logOf(1));
    expect((await world.json(['why', id])).entrants.map(({ name }) => name)).toContain('alpha');
    expect((await world.json(['pull', id])).files).toContain('last');
    expect((await world.json(['gc', '--force', id])).removed).toEqual([]);
    const inside = world.start(['exec', id, '--', 'sh', '-c', 'echo "$SORTIE_CLUSTER"']);
    await circuit.open('beta');
    await circuit.begun(2);
    await circuit.fill('beta');
    expect(await inside.done).toMatchObject({ code: 0, stdout: 'beta\n' });
    await becomes(world, id, ({ attempt }) => attempt === 3);
    await circuit.open('kube');

    const { code, stdout, stderr } = await run.done;
    expect([code, stdout, circuit.notes()], stderr).toEqual([0, logOf(3), inTurn('alpha', 'beta', 'kube')]);
    expect(stderr).toContain('while this machine is on');
    expect((await follower.done).stdout).toBe(logOf(3));
    const job = await world.json(['status', id]);
    expect(job).toMatchObject({ state: 'succeeded', cluster: 'kube', attempt: 3, collected: true, moves: false });
    expect((await world.sortie(['status', id])).stdout).toMatch(/Attempts +1 on alpha, 2 on beta, 3 on kube/);
    expect(world.outputs(id).sort()).toEqual(['ckpt/count', 'last', 'seen-1', 'seen-2', 'seen-3']);
    expect(['ckpt/count', 'last', 'sortie.log'].map((path) => world.output(id, path))).toEqual([
      '15\n',
      '3\n',
      logOf(3),
    ]);
    expect(await world.sortie(['wait', later])).toMatchObject({ code: 0 });
    expect(world.output(later, 'sortie.log')).toBe('15\n3\nalpha\nbeta\nkube\n');

    await track.settled();
    expect(await world.json(['gc'])).toMatchObject({ kept: [], failed: [] });
    await track.cleared(id);
    for (const site of [track.alpha, track.beta])
      for (const folder of ['root/jobs', 'root/staged'].map((name) => site.path(name)))
        expect(existsSync(folder) ? readdirSync(folder) : []).toEqual([]);
  });

  test('leaves Kubernetes after an eviction, and has its volume released', async ({
    world,
    track,
    circuit,
    expect,
  }) => {
    const id = await startedOn({ world, circuit }, 'kube', [...ALL, ...counting(2, [], '10m')]);
    await becomes(world, id, isQueuedOn('alpha'));
    await circuit.open('alpha');
    const { code, stderr } = await world.sortie(['wait', id]);
    expect([code, circuit.notes(), world.output(id, 'sortie.log')], stderr).toEqual([
      0,
      inTurn('kube', 'alpha'),
      logOf(2),
    ]);
    await track.settled();
    expect(await world.json(['gc'])).toMatchObject({ kept: [], failed: [] });
    await track.kube.cleared(`${id}-e3`);
  });

  test.for([
    ['max_attempts', counting(9, ['--max-attempts', '2']), { reason: 'timeout', exitCode: 124 }],
    [
      '--retries',
      [
        '--requeue',
        '--retries',
        '1',
        ...sh('echo "0 $SORTIE_ATTEMPT $SORTIE_CLUSTER" | tee -a ckpt >>"$RUNS"; sleep 3; exit 7'),
      ],
      { reason: 'exit', exitCode: 7 },
    ],
  ])('counts %s for the whole', async ([, args, ending], { world, track, circuit, expect }) => {
    const id = await startedOn({ world, circuit }, 'beta', ['--on', 'beta,kube', ...args]);
    await becomes(world, id, isQueuedOn('kube'));
    await circuit.open('kube');
    expect(await world.json(['wait', id])).toMatchObject({ ...ending, state: 'failed', attempt: 2, cluster: 'kube' });
    await track.settled();
    expect(new Set(circuit.notes().map((note) => note[0]))).toEqual(new Set(['1', '2']));
  });

  test.for([
    ['beta', { setup: 'false' }, 'setup failed'],
    ['kube', { prepare: 'false' }, 'prepare failed'],
    ['kube', { image: 'testbed.local/bash:1', setup: 'PATH=/nowhere' }, 'not found'],
  ])(
    'goes on without %s, where it cannot start (%#)',
    async ([place, settings, why], { world, track, circuit, expect }) => {
      track[place].configure(settings);
      const id = await startedOn({ world, circuit }, 'alpha', ['--on', `alpha,${place}`, ...counting(2)]);
      const waiting = world.start(['wait', id]);
      await becomes(world, id, isQueuedOn(place));
      await circuit.open(place);
      await becomes(world, id, (job) => job.attempt === 3 && isQueuedOn('alpha')(job));
      await world.json(['pull', id]);
      expect((await world.json(['gc', '--force'])).removed).toEqual([]);
      await circuit.open('alpha');
      const { code, stderr } = await waiting.done;
      expect([code, world.output(id, 'ckpt/count')], stderr).toEqual([0, '10\n']);
      expect(world.output(id, 'sortie.log')).toMatch(
        new RegExp(`^${logOf(1)}.*${why}.*\\nsortie: attempt 3\\nstep 6\\n`, 's'),
      );
      expect(placesOf(await world.json(['status', id]))).toEqual(['1-1 alpha', `2-2 ${place}`, '3-3 alpha']);
      await track.settled();
      // One of its two folders on alpha must stay, so the job is not told as removed from there.
      writeFileSync(join(world.project, 'sortie-runs', id, 'seen-3'), 'edited');
      expect((await world.json(['gc'])).removed.map(({ cluster }) => cluster)).toEqual([place]);
      await world.json(['pull', id, '--all']);
      expect(await world.json(['gc'])).toMatchObject({ kept: [], failed: [] });
    },
  );

  test('is resumed from the place before if its last attempt could not start', async ({
    world,
    track,
    circuit,
    expect,
  }) => {
    track.kube.configure({ prepare: 'false' });
    const id = await startedOn({ world, circuit }, 'alpha', [
      '--on',
      'alpha,kube',
      ...counting(2, ['--max-attempts', '2']),
    ]);
    await becomes(world, id, isQueuedOn('kube'));
    await circuit.open('kube');
    expect(await world.json(['wait', id])).toMatchObject({ reason: 'setup', exitCode: 125 });
    expect(world.output(id, 'sortie.log')).toMatch(new RegExp(`^${logOf(1)}.*prepare failed`, 's'));
    await circuit.open('alpha');
    const job = await world.json(['resume', id, '--on', 'alpha']);
    expect([job.exitCode, world.output(job.id, 'sortie.log')]).toEqual([0, expect.stringMatching(/^step 6\n/)]);
  });

  test('stays if its checkpoint is behind a link', async ({ world, track, circuit, expect }) => {
    await track.alpha.admin(`mkdir -m 777 ${track.alpha.dir}/saved`);
    track.alpha.configure({ links: { ckpt: `${track.alpha.dir}/saved` } });
    const id = await startedOn({ world, circuit }, 'alpha', ['--on', 'alpha,beta', ...counting(2)]);
    await circuit.open('beta');
    expect((await becomes(world, id, (job) => job.staysBecause)).staysBecause).toContain('written ckpt/count');
    await circuit.open('alpha');
    expect([(await world.json(['wait', id])).exitCode, circuit.notes()]).toEqual([0, inTurn('alpha', 'alpha')]);
  });

  test('requeues where it is with no keeper, though another place has room', async ({
    world,
    track,
    circuit,
    expect,
  }) => {
    await circuit.open('alpha');
    const id = await world.submit(['--on', 'alpha,beta', ...counting(2, [], '20s')]);
    await until(
      'beta to be withdrawn',
      async () => (await world.json(['status', id])).entrants[0].state === 'withdrawn',
    );
    await track.killKeepers();
    await circuit.open('beta');
    await until('the counter to end', () => circuit.notes().length === 4);
    expect(circuit.notes()).toEqual(inTurn('alpha', 'alpha'));
    const job = await world.json(['wait', id]);
    expect([job.exitCode, placesOf(job), world.output(id, 'sortie.log')]).toEqual([0, ['1-2 alpha'], logOf(2)]);
  });

  test('stays if its own cluster is first, and is cancelled between two attempts', async ({
    world,
    track,
    circuit,
    expect,
  }) => {
    const id = await startedOn({ world, circuit }, 'alpha', [...ALL, ...counting(9)]);
    await becomes(world, id, isQueuedOn('beta'));
    await circuit.open('alpha');
    await circuit.begun(2);
    await circuit.close('alpha');
    await becomes(world, id, (job) => job.attempt === 3 && isQueuedOn('kube')(job));
    expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled', cluster: 'alpha' }]);
    await track.settled();
    await track.cleared(id);
    expect(await world.sortie(['wait', id])).toMatchObject({ code: 143 });
    expect([circuit.notes(), world.output(id, 'ckpt/count')]).toEqual([inTurn('alpha', 'alpha'), '10\n']);
  });

  test('never runs again where it has lost the claim, and goes on there as a new entrant', async ({
    world,
    track,
    circuit,
    expect,
  }) => {
    const id = await startedOn({ world, circuit }, 'alpha', [
      '--on',
      'alpha,beta',
      ...counting(2, ['--gate-time', '5s']),
    ]);
    await becomes(world, id, isQueuedOn('beta'));
    // As a keeper would that died just after it had taken the claim.
    await track.killKeepers();
    const holder = readdirSync(track.alpha.path('root/jobs')).find(
      (run) => track.alpha.lines(`root/jobs/${run}/started`)[0],
    );
    track.alpha.write(`root/jobs/${holder}/after-1`, `${readdirSync(track.beta.path('root/jobs')).sort().at(-1)}\n`);
    await circuit.open('beta');
    await circuit.open('alpha');
    await track.cleared(id);
    await circuit.close('beta');
    expect(circuit.notes()).toEqual(inTurn('alpha'));
    expect(await world.json(['status', id])).toMatchObject({ state: 'queued', attempt: 2 });
    const job = await world.json(['wait', id]);
    expect([job.exitCode, placesOf(job), circuit.notes()]).toEqual([
      0,
      ['1-1 alpha', '2-2 alpha'],
      inTurn('alpha', 'alpha'),
    ]);
    expect(world.output(id, 'sortie.log')).toBe(logOf(2));
  });

  test.for(['alpha', 'kube'])(
    'is followed from %s by a machine that has adopted it',
    async (first, { world, track, circuit, expect, onTestFinished }) => {
      await circuit.open(first);
      const id = await world.submit(['--on', `${first},beta`, ...counting(2, [], '20s')]);
      await circuit.begun(1);
      const other = otherLaptop(world, onTestFinished);
      expect(await adopted(other, first, 'beta')).toContain(id);
      await circuit.close(first);

      await becomes(world, id, isQueuedOn('beta'));
      await circuit.open('beta');
      await until('the counter to end', () => circuit.notes().length === 4);
      await track.settled();
      expect(await other.json(['status', id])).toMatchObject({
        exitCode: null,
        detail: expect.stringContaining('sortie adopt'),
      });
      await adopted(other, first, 'beta');
      const job = await other.json(['wait', id]);
      expect([job.exitCode, placesOf(job), circuit.notes()]).toEqual([
        0,
        [`1-1 ${first}`, '2-2 beta'],
        inTurn(first, 'beta'),
      ]);
    },
  );

  test('leaves out a place with no workspace, and stays on a plain machine', async ({
    world,
    track,
    circuit,
    expect,
  }) => {
    track.kube.configure({ workspace: 'none' });
    await circuit.open('alpha');
    const id = await world.submit(['--on', 'alpha,kube', ...counting(1)]);
    const { entrants } = await becomes(world, id, (job) => job.entrants.some(({ state }) => state === 'refused'));
    expect(entrants.find(({ name }) => name === 'kube').detail).toContain('cannot keep a checkpoint');
    await world.json(['wait', id]);

    const job = await world.json(['run', '--on', 'beta,local', ...counting(2, ['-e', 'RUNS=/dev/null'])]);
    expect([job.exitCode, placesOf(job), world.output(job.id, 'sortie.log')]).toEqual([0, ['1-2 local'], logOf(2)]);
  });

  test.for(SEEDS)(
    'loses no step with clients killed and links cut (seed %i)',
    async (seed, { world, track, circuit, expect, onTestFinished }) => {
      const random = seeded(seed);
      const links = [];
      for (const site of [track.alpha, track.beta]) {
        const own = Object.create(world, { root: { value: site.path('') } });
        links.push(await relayTo(own, site, onTestFinished));
      }
      const order = ['alpha', 'beta', 'kube', 'alpha'];
      const id = await startedOn({ world, circuit }, 'alpha', [
        ...ALL,
        ...counting(order.length, ['--gate-time', '10s']),
      ]);
      let isOver = false;
      const steering = (async () => {
        for (const [at, place] of [...order.entries()].slice(1)) {
          await circuit.open(place);
          await circuit.begun(at + 1);
          if (at + 1 < order.length) await circuit.close(place);
        }
      })().finally(() => {
        isOver = true;
      });
      const ends = [];
      while (!isOver) {
        const client = world.start(['wait', id]);
        await sleep(2000 + random() * 12_000);
        const link = links[Math.floor(random() * links.length)];
        const fault = random();
        if (fault < 0.5) link.drop();
        client.child.kill('SIGKILL');
        ends.push((await client.done).code);
        if (fault > 0.4) await track.killKeepers();
      }
      await steering;
      const { code, stderr } = await world.sortie(['wait', id]);
      expect([code, circuit.notes(), world.output(id, 'sortie.log')], stderr).toEqual([0, inTurn(...order), logOf(4)]);
      expect([world.output(id, 'ckpt/count'), ends.filter(Boolean)]).toEqual(['20\n', []]);
      await track.settled();
      await track.cleared(id);
    },
  );
});

describe.concurrent('a race', { timeout: 300_000 }, () => {
  test('resumes an earlier job in whichever place starts it', async ({ world, circuit, expect }) => {
    await circuit.open('alpha');
    const add = sh('echo "$SORTIE_CLUSTER" >>trail');
    const first = await world.json(['run', '--on', 'alpha', ...add]);
    await circuit.close('alpha');
    await circuit.open('kube');
    const job = await world.json(['resume', first.id, ...ALL]);
    expect([job.exitCode, world.output(job.id, 'trail')]).toEqual([0, 'alpha\nkube\n']);
  });

  test('waits for the job whose folder it needs, and fails if that does', async ({ world, circuit, expect }) => {
    const [good, bad] = [
      await world.submit(['--on', 'alpha', ...sh('echo 7 >data')]),
      await world.submit(['--on', 'alpha', ...sh('exit 1')]),
    ];
    const race = await world.submit(['--on', 'beta,kube', '--from', good, ...sh('cat "$SORTIE_FROM/data"')]);
    const doomed = await world.submit(['--on', 'beta,kube', '--after', bad, ...sh('true')]);
    const dropped = await world.submit(['--on', 'beta,kube', '--after', good, ...sh('true')]);
    expect(await world.json(['status', race])).toMatchObject({
      state: 'queued',
      waitReason: 'dependency',
      detail: expect.stringContaining('to each place'),
    });
    expect(await world.json(['cancel', dropped])).toMatchObject([{ state: 'cancelled' }]);
    await circuit.open('alpha');
    await circuit.open('beta');
    expect(await world.json(['wait', race])).toMatchObject({ exitCode: 0, cluster: 'beta' });
    expect(world.output(race, 'sortie.log')).toBe('7\n');
    expect(await world.json(['wait', doomed])).toMatchObject({ state: 'failed', reason: 'dependency' });
  });
});
