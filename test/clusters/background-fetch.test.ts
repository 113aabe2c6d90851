import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { exited, holderOf, keeperOf, killKeeper } from '../support/keeper.ts';
import { kubectl } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { prints, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const NO_STORAGE = { workspace: 'none' };
const WRITES = 'head -c 3000000 /dev/zero >large; echo 7 >small; echo end';

/** Waits, with no sortie command, until the keeper has brought a job's results and has gone. */
async function fetchedBy(keeper, { world, kube, expect }, id) {
  await exited(keeper);
  expect(world.output(id, 'large')).toHaveLength(3_000_000);
  expect(world.output(id, 'sortie.log')).toMatch(/end\n$/);
  await kube.cleared(id);
}

describe.concurrent('where the cluster keeps no files, a background process', () => {
  test('fetches a detached job as it ends, and leaves on_pull to wait', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NO_STORAGE);
    world.write({ 'sortie.toml': '[defaults]\non_pull = "cp small seen"' });
    const env = { SORTIE_TRUST: '1' };
    const id = await world.submit(sh(`${POD_GATE}; ${WRITES}`), { env });
    await killKeeper(world, id);
    await world.json(['ls']);
    const keeper = await keeperOf(world, id);
    await kube.openGate(id);
    await fetchedBy(keeper, { world, kube, expect }, id);
    expect(world.outputs(id)).toEqual(['large', 'small']);
    expect(await world.json(['wait', id], { env })).toMatchObject({ exitCode: 0, collected: true });
    expect(world.output(id, 'seen')).toBe('7\n');
    expect(holderOf(world, `keeper-${id}`)).toBeUndefined();
  });

  test('stands by while run is attached, and takes over when that is killed', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NO_STORAGE);
    const run = world.start(['run', ...sh(`echo start; ${POD_GATE}; ${WRITES}`)]);
    await prints(run, 'start');
    const { id } = await world.json(['status']);
    const keeper = await keeperOf(world, id);
    expect(holderOf(world, `fetch-${id}`)).toBeUndefined();
    run.child.kill('SIGKILL');
    await until('the keeper to take over', () => holderOf(world, `fetch-${id}`) === keeper);
    const wait = world.start(['wait']);
    await until('the keeper to stand by', () => !holderOf(world, `fetch-${id}`));
    wait.child.kill('SIGINT');
    await wait.done;
    await kube.openGate(id);
    await fetchedBy(keeper, { world, kube, expect }, id);
    expect(world.output(id, 'sortie.log')).toBe('start\nend\n');
  });

  test('fetches a sweep that was held', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NO_STORAGE);
    const first = await world.submit(['--on', 'local', ...sh(`until [ -e ${world.root}/go ]; do sleep 0.2; done`)]);
    const id = await world.submit(['--after', first, '--sweep', 'n=1,2', ...sh('echo {{n}} >out')]);
    const keeper = await keeperOf(world, id);
    world.write({ '../go': '' });
    await exited(keeper);
    expect([0, 1].map((task) => world.output(id, `${task}/out`))).toEqual(['1\n', '2\n']);
    await kube.cleared(id);
  });

  test('is not needed for all that a task wrote, if a pull comes first', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NO_STORAGE);
    const flags = ['--sweep', 'n=1,2', '--max-parallel', '1', '--outputs', 'out'];
    const id = await world.submit([...flags, ...sh(`${POD_GATE}; echo {{n}} | tee out >extra`)]);
    await killKeeper(world, id);
    await kube.openGate(id);
    const [{ metadata }] = await kube.objects(id, 'pods');
    await until('the first task to end', async () =>
      / held$/m.test(await kubectl(['logs', '-n', metadata.namespace, metadata.name])),
    );
    await world.json(['pull', id]);
    expect([world.output(id, '0/out'), world.output(id, '0/extra')]).toEqual(['1\n', '1\n']);
  });

  test("fetches a race's winner", async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NO_STORAGE);
    const queue = await kube.stoppedQueue();
    const id = await world.submit(['--on', `kube,kube/${queue.name}`, ...sh(`${POD_GATE}; ${WRITES}`)]);
    const keeper = await keeperOf(world, `${id}-e1`);
    await kube.openGate(`${id}-e1`);
    await fetchedBy(keeper, { world, kube, expect }, id);
  });

  test('ends with its state folder, and does not make it again', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith(NO_STORAGE);
    const id = await world.submit(['--queue', (await kube.stoppedQueue()).name, '--', 'true']);
    const keeper = await until('the keeper to follow it', () => holderOf(world, `fetch-${id}`));
    renameSync(world.home, join(world.root, 'moved'));
    await exited(keeper);
    expect(existsSync(join(world.home, 'jobs'))).toBe(false);
  });
});
