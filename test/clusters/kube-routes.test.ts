import { createHash, randomBytes } from 'node:crypto';
import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { POD_GATE, STORES, submitAndGo, test } from '../support/kube-site.ts';
import { becomes, prints, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const MB = 1_000_000;
const TRANSFER_MB = process.env.SORTIE_TEST_ALL ? 200 : 20;
const NONE = { workspace: 'none' };
const LARGE_OUTPUT = 'head -c 2000000 /dev/zero >large';
/** 11 MB, and the testbed rotates a log past 10 MiB. */
const LONG_LOG = 'yes $(printf %0999d 0) | head -n 11000';

/** Puts a file that does not compress in the project, and gives what `sha256sum data` prints. */
function writeData(world, bytes) {
  const data = randomBytes(bytes);
  world.write({ data });
  return `${createHash('sha256').update(data).digest('hex')}  data\n`;
}

/** The start of what the API serves of a job's log. It refuses while the pod starts or the file is rotated. */
function logHead(kube, id) {
  return until('the log', () =>
    kube.admin(['logs', `job/${id}`, '--limit-bytes=100']).then(
      (text) => ({ text }),
      () => undefined,
    ),
  ).then(({ text }) => text);
}

describe.concurrent('the way up', () => {
  const ROUTES = {
    'one Secret': [{}, 1000, 1],
    'several Secrets': [{}, 1.5 * MB, 2],
    'the workspace': [{ workspace: 'workspace' }, 3 * MB, 1],
    'its own volume': [{}, 3 * MB, 1],
    'a stream to the pod': [{ workspace_class: 'zonal' }, 3 * MB, 1],
  };
  for (const [route, [settings, bytes, secrets]] of Object.entries(ROUTES)) {
    test(`a job sent through ${route} ends with the client gone, and wait clears it`, async ({
      world,
      kubeWith,
      expect,
    }) => {
      const kube = kubeWith(settings);
      const sum = writeData(world, bytes);
      const id = await world.submit(sh('sha256sum data; echo 42 >result; exit 3'));
      await kube.podEnds(id);
      const owners = (await kube.objects(id, 'secrets')).map(({ metadata }) => metadata.ownerReferences[0].name);
      // The last is the job's record, which lasts as long as its own volume.
      expect(owners).toEqual([...Array(secrets).fill(id), 'workspace' in settings ? id : `${id}-files`]);

      expect((await world.sortie(['wait', id])).code).toBe(3);
      expect([world.outputs(id), world.output(id, 'result')]).toEqual([['result'], '42\n']);
      await kube.cleared(id);
      expect(await world.sortie(['logs', id])).toMatchObject({ code: 0, stdout: sum });
    });
  }

  test('wait sends the folder of a client that died before the pod started', async ({ world, kubeWith, expect }) => {
    const queue = await kubeWith({ workspace_class: 'zonal' }).stoppedQueue();
    const sum = writeData(world, 3 * MB);
    const run = world.start(['run', '-d', '--queue', queue.name, '--', 'sha256sum', 'data']);
    await prints(run, 'can only be sent to a running pod', 'stderr');
    run.child.kill('SIGKILL');
    await queue.open();
    const { id } = await world.json(['status']);
    await becomes(world, id, ({ detail }) => detail?.includes(`To send it: sortie wait ${id}`));
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(world.output(id, 'sortie.log')).toBe(sum);
  });

  for (const [store, settings] of STORES) {
    test(`K10: ${TRANSFER_MB} MB go up and come back whole ${store}`, { timeout: 300_000 }, async ({
      world,
      kubeWith,
      expect,
    }) => {
      kubeWith(settings);
      const sum = writeData(world, TRANSFER_MB * MB);
      const job = await world.json(['run', '--', 'mv', 'data', 'back']);
      const hash = createHash('sha256');
      for await (const chunk of createReadStream(join(job.outputDir, 'back'))) hash.update(chunk);
      expect(`${hash.digest('hex')}  data\n`).toBe(sum);
      expect(await world.json(['gc'])).toMatchObject({ removed: [{ id: job.id }], kept: [], failed: [] });
    });
  }

  for (const [size, bytes] of Object.entries({ small: 10, large: 3 * MB })) {
    test(`K10: an image without tar says so, for a ${size} folder`, async ({ world, kubeWith, expect }) => {
      kubeWith({ image: 'testbed.local/notar:1' });
      writeData(world, bytes);
      const run = await world.sortie(['run', '--', 'true']);
      expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('the image has no tar') });
    });
  }
});

describe.concurrent('the way back', () => {
  test('holds files in the pod until they are fetched', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NONE);
    world.write({ 'src/input': 'old' });
    const line = `${LARGE_OUTPUT}; echo new >src/input; echo >src/added; echo done; exit 3`;
    const id = await submitAndGo(world, sh(line));
    await until('its end', async () => /sortie:\S+ end /.test(await kube.admin(['logs', `job/${id}`]).catch(() => '')));
    expect(await kube.objects(id, 'pods')).toMatchObject([{ status: { phase: 'Running' } }]);
    expect((await world.json(['wait', id])).exitCode).toBe(3);
    expect(world.outputs(id)).toEqual(['large', 'src/added', 'src/input']);
    expect(world.output(id, 'sortie.log')).toBe('done\n');
    await kube.cleared(id);
  });

  test('keeps the Job and its volume with --keep, until gc', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const { id } = await world.json(['run', '--keep', ...sh('echo private >result')]);
    expect(world.output(id, 'result')).toBe('private\n');
    await kube.podEnds(id);
    expect(await kube.objects(id, 'jobs,pvc')).toHaveLength(2);
    await world.json(['gc']);
    await kube.cleared(id);
  });

  test('K10: a hold that has run out is a loss', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ ...NONE, hold: '1s' });
    const id = await submitAndGo(world, sh(`${POD_GATE}; ${LARGE_OUTPUT}; echo done`));
    await kube.openGate(id);
    await kube.podEnds(id);
    const wait = await world.sortie(['wait', id]);
    expect(wait).toMatchObject({ code: 125, stderr: expect.stringContaining('are lost: the pod held them') });
    expect(world.output(id, 'sortie.log')).toBe('done\n');
  });

  test('K3: admits what log rotation took, and still finds the held outputs', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NONE);
    const id = await submitAndGo(world, sh(`${POD_GATE}; ${LARGE_OUTPUT}; ${LONG_LOG}`));
    await kube.openGate(id);
    await until('the log to rotate', async () => /^(?!.*start)./s.test(await logHead(kube, id)));
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(world.output(id, 'sortie.log')).toMatch(/^sortie: log rotation on the node took [\d,]+ lines/m);
    expect(world.outputs(id)).toEqual(['large']);
  });

  for (const [store, settings] of STORES) {
    test(`K3: follows a log through a rotation ${store}`, async ({ world, kubeWith, expect }) => {
      const kube = kubeWith(settings);
      const steps = ['echo first', POD_GATE, 'rm /dev/shm/gate', LONG_LOG, POD_GATE, 'echo last'];
      const run = world.start(['run', ...sh(steps.join('; '))]);
      await prints(run, 'first');
      const { id } = await world.json(['status']);
      await kube.openGate(id);
      await until('the long part', () => run.stdout.length > 11 * MB);
      await until('the log to rotate', async () => !(await logHead(kube, id)).includes('first'));
      await kube.openGate(id);
      const { code, stdout } = await run.done;
      expect([code, stdout.length, stdout.slice(-6)]).toEqual([0, 11 * MB + 11, '\nlast\n']);
    });
  }

  test('K13: the workspace knows how a job ended after its Job has gone', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'workspace', patch: { spec: { ttlSecondsAfterFinished: 0 } } });
    const id = await world.submit(sh('echo hello; echo 42 >result; exit 3'));
    await kube.cleared(id);
    expect((await world.sortie(['wait', id])).code).toBe(3);
    expect([world.output(id, 'sortie.log'), world.output(id, 'result')]).toEqual(['hello\n', '42\n']);
  });

  test('K13: without one, such a job is lost, unless a follower saw it end', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ ...NONE, patch: { spec: { ttlSecondsAfterFinished: 0 } } });
    const id = await submitAndGo(world, sh(`${POD_GATE}; exit 3`));
    await kube.openGate(id);
    await kube.cleared(id);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'lost', exitCode: 125 });

    const run = world.start(['run', ...sh(`echo ready; ${POD_GATE}; echo 42 >result; exit 3`)]);
    await prints(run, 'ready');
    const followed = await world.json(['status']);
    await kube.openGate(followed.id);
    expect((await run.done).code).toBe(3);
    expect(world.output(followed.id, 'result')).toBe('42\n');
  });
});

describe.concurrent('the workspace', () => {
  test('builds an environment once, and gc frees the jobs', async ({ world, kubeWith, expect }) => {
    const prepare = { run: 'echo building; cp lock built', files: ['lock'] };
    const kube = kubeWith({ workspace: 'workspace', prepare });
    world.write({ lock: 'v1\n' });
    const run = () => world.sortie(['run', ...sh('cat "$SORTIE_PREPARED/built"')]);
    expect([(await run()).stdout, (await run()).stdout]).toEqual(['building\nv1\n', 'v1\n']);
    expect((await world.json(['gc'])).removed).toHaveLength(2);
    expect(readdirSync(join(kube.rootPath, 'jobs'))).toEqual([]);
  });

  test('does not run the command after a failed prepare', async ({ world, kubeWith, expect }) => {
    kubeWith({ prepare: { run: 'echo no index; exit 4', files: ['lock'] } });
    world.write({ lock: '' });
    const job = await world.json(['run', '--', 'echo', 'ran']);
    expect(job).toMatchObject({ reason: 'setup', exitCode: 125 });
    expect(world.output(job.id, 'sortie.log')).toBe(
      'no index\nprepare failed with status 4.\nsortie: prepare failed.\n',
    );
  });

  test('keeps no folder of a job that was refused', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'workspace', labels: { branch: 'a/b' } });
    writeData(world, 3 * MB);
    const run = await world.sortie(['run', '--', 'true']);
    expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('a/b') });
    expect(existsSync(join(kube.rootPath, 'jobs', (await world.json(['status'])).id))).toBe(false);
  });

  test('leaves no script in the pod when a follower dies', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'workspace' });
    const run = world.start(['run', ...sh(`echo ready; ${POD_GATE}`)]);
    await prints(run, 'ready');
    const { id } = await world.json(['status']);
    const isWatched = async () => (await kube.admin(['exec', `job/${id}`, '--', 'ps'])).includes('read -r s');
    expect(await isWatched()).toBe(true);
    run.child.kill('SIGKILL');
    await until('the script to end', async () => !(await isWatched()));
  });
});
