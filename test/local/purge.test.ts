import { readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { sh } from '../contract/jobs.ts';
import { age, daysAgo, purge } from '../support/purge.ts';
import { test } from '../support/world.ts';

function ownRoot(world) {
  const root = join(world.root, 'root');
  world.use('local', { root });
  world.write({ code: 'code' });
  return root;
}

describe.concurrent('a purge of scratch', () => {
  test.for(['snapshot', 'git'])(
    'leaves a root that takes new jobs, under --sync %s',
    async (sync, { world, expect }) => {
      const root = ownRoot(world);
      world.commit();
      const run = () => world.sortie(['run', '--sync', sync, '--', 'cat', 'code']);
      await run();
      age(root);
      purge(root);
      expect(await run()).toMatchObject({ code: 0, stdout: 'code' });
    },
  );

  test('may take format and the empty folders, and the results still come home', async ({ world, expect }) => {
    const root = ownRoot(world);
    const id = await world.submit(sh('echo 1 >model'));
    await world.reaches(id, 'succeeded');
    for (const name of ['format', 'packs', 'claims']) rmSync(join(root, name), { recursive: true });
    await world.json(['pull', id]);
    expect(world.output(id, 'model')).toBe('1\n');
    expect(await world.sortie(['run', '--', 'cat', 'code'])).toMatchObject({ code: 0, stdout: 'code' });
  });

  test("may take a repository's objects and leave its refs", async ({ world, expect }) => {
    const root = ownRoot(world);
    world.commit();
    const run = () => world.sortie(['run', '--sync', 'git', '--', 'cat', 'code']);
    await run();
    age(join(root, 'git', readdirSync(join(root, 'git'))[0], 'objects'));
    purge(root);
    expect(await run()).toMatchObject({ code: 0, stdout: 'code' });
  });

  test("spares a new job's packs and borrowed objects, though they were sent long ago", async ({ world, expect }) => {
    const root = ownRoot(world);
    const commit = world.commit();
    const runBoth = () =>
      Promise.all(['snapshot', 'git'].map((sync) => world.json(['run', '--sync', sync, '--', 'true'])));
    await runBoth();
    age(root);
    const [packed, checkedOut] = await runBoth();
    const packs = readdirSync(join(packed.remoteDir, 'packs'));
    purge(root);
    expect(readdirSync(join(packed.remoteDir, 'packs'))).toEqual(packs);
    expect(world.git('-C', join(checkedOut.remoteDir, 'work'), 'log', '--format=%H')).toBe(commit);
  });

  test('spares unpacked files, whose times keep their order', async ({ world, expect }) => {
    const root = ownRoot(world);
    const days = { "it's": 400, 'two\nlines': 90, 'sub/same': 60, twin: 60, recent: 0.1 };
    const times = new Map(Object.values(days).map((count) => [count, daysAgo(count)]));
    for (const [name, count] of Object.entries(days)) {
      world.write({ [name]: '' });
      utimesSync(join(world.project, name), times.get(count), times.get(count));
    }
    const { remoteDir } = await world.json(['run', '--', 'true']);
    purge(root);
    const [a, b, same, twin, recent] = Object.keys(days).map((name) => statSync(join(remoteDir, 'work', name)).mtimeMs);
    expect([a < b, b < same, same === twin, twin < recent]).toEqual([true, true, true, true]);
    expect(a).toBeGreaterThan(daysAgo(1).getTime());
  });

  test.for(['snapshot', 'git'])(
    "may take the marks between attempts, and the job's files stay, under --sync %s",
    async (sync, { world, expect }) => {
      ownRoot(world);
      world.commit();
      const line = '[ $SORTIE_ATTEMPT != 1 ] || { echo w >ckpt; rm ../ready ../launched; exit 1; }; cat ckpt';
      const { id } = await world.json(['run', '--sync', sync, '--retries', '1', ...sh(line)]);
      expect(world.outputs(id)).toEqual(['ckpt']);
    },
  );
});
