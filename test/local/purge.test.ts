import { existsSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { sh } from '../contract/jobs.ts';
import { age, daysAgo, purge } from '../support/purge.ts';
import { test, until } from '../support/world.ts';

/** For a job: makes the root look as if it had started 60 days ago. That changes every ctime, so it lists its files again. */
const AS_IF_WEEKS_OLD = `pass_weeks() (
  dir=\${PWD%/work}; find ../../.. ! -type p -exec touch -h -d '60 days ago' {} +
  . ../folder.sh; list_before >../before; touch -d '60 days ago' ../before
)`;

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
    'spares the code of a job whose attempts go on for weeks, and only its own files come home, under --sync %s',
    async (sync, { world, expect }) => {
      const root = ownRoot(world);
      world.write({ edited: 'old', 'two\nlines': '' });
      symlinkSync('code', join(world.project, 'link'));
      world.commit();
      const line = `${AS_IF_WEEKS_OLD}
        case $SORTIE_ATTEMPT in
          1) pass_weeks; echo new >edited; touch edited; echo w >ckpt; touch -d '20 days ago' ckpt; exit 1 ;;
          2) touch ../purge; until [ ! -e ../purge ]; do sleep 0.1; done; exit 1 ;;
        esac
        cat link two?lines`;
      const job = await world.json(['run', '-d', '--sync', sync, '--retries', '2', ...sh(line)]);
      await until('the second attempt', () => existsSync(join(job.remoteDir, 'purge')));
      purge(root);
      rmSync(join(job.remoteDir, 'purge'));
      expect(await world.json(['wait', job.id])).toMatchObject({ state: 'succeeded', attempt: 3 });
      expect(world.output(job.id, 'sortie.log')).toMatch(/attempt 3\ncode$/);
      expect(world.outputs(job.id)).toEqual(['ckpt', 'edited']);
      expect(statSync(join(job.remoteDir, 'work/ckpt')).mtimeMs).toBeLessThan(daysAgo(19).getTime());
      expect((await world.json(['gc'])).removed).toMatchObject([{ id: job.id }]);
    },
  );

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
