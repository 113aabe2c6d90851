import { existsSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { sh } from '../contract/jobs.ts';
import { age, daysAgo, purge } from '../support/purge.ts';
import { treeOf } from '../support/tree.ts';
import { test, until } from '../support/world.ts';

/** For a job: makes the root look as if it had started 60 days ago. That changes every ctime, so it lists its files again. */
const AS_IF_WEEKS_OLD = `dir=\${SORTIE_PARAMS%/*}
pass_weeks() (
  find $dir/../.. ! -type p -exec touch -h -d '60 days ago' {} +
  . $dir/job.sh; . $dir/folder.sh; list_before >$dir/before; touch -d '60 days ago' $dir/before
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

  test.for([
    ['snapshot', ''],
    ['git', ''],
    ['git', 'inner/'],
  ])(
    "is mended between attempts, and the job's own changes stand, under --sync %s %s",
    async ([sync, inner], { world, expect }) => {
      const root = ownRoot(world);
      const files = { edited: 'old', 'two\nlines': '', 'todo/done': '', 'ckpt/shipped': '', 'lib/.own': 'own' };
      for (const [name, text] of Object.entries(files)) world.write({ [inner + name]: text });
      symlinkSync(inner ? '../code' : 'code', join(world.project, inner, 'link'));
      world.commit();
      const line = `${AS_IF_WEEKS_OLD}
        case $SORTIE_ATTEMPT in
          1) pass_weeks; rm -r todo; echo new >edited; echo w >ckpt/saved; touch -d '20 days ago' ckpt/saved; exit 1 ;;
          2) touch $dir/purge; until [ ! -e $dir/purge ]; do sleep 0.1; done; exit 1 ;;
        esac
        echo $(cat link two?lines lib/.own edited) $(find . -name todo) $(ls -t ckpt)`;
      if (inner) world.write({ 'inner/sortie.toml': '' });
      const options = { cwd: join(world.project, inner) };
      const job = await world.json(['run', '-d', '--sync', sync, '--retries', '2', ...sh(line)], options);
      await until('the second attempt', () => existsSync(join(job.remoteDir, 'purge')));
      purge(root);
      rmSync(join(job.remoteDir, 'purge'));
      const { state, attempt, outputDir } = await world.json(['wait', job.id], options);
      expect([state, attempt]).toEqual(['succeeded', 3]);
      const { 'sortie.log': log, ...outputs } = treeOf(outputDir);
      expect(log).toMatch(/attempt 3\nsortie: a purge has taken.*\ncodeownnew saved shipped\n$/);
      expect(outputs).toEqual({ 'ckpt/saved': 'w\n', edited: 'new\n' });
      expect(statSync(join(job.remoteDir, 'work', inner, 'ckpt/saved')).mtimeMs).toBeLessThan(daysAgo(19).getTime());
      if (!inner) expect((await world.json(['gc'])).removed).toMatchObject([{ id: job.id }]);
    },
  );

  test('that has taken the packs fails a further attempt only if it has taken code too', async ({ world, expect }) => {
    ownRoot(world);
    const run = (more) => {
      const line = `[ $SORTIE_ATTEMPT = 2 ] || { rm -r ../canary ../packs ${more}; exit 1; }; echo ran`;
      return world.sortie(['run', '--retries', '1', ...sh(line)]);
    };
    expect(await run('')).toMatchObject({ code: 0, stdout: 'sortie: attempt 2\nran\n' });
    expect(await run('code')).toMatchObject({ code: 125, stdout: expect.stringContaining('a purge') });
  });

  test('that goes by reads spares the code of a job whose attempts go on for weeks, and its times stay', async ({
    world,
    expect,
  }) => {
    ownRoot(world);
    const line = `${AS_IF_WEEKS_OLD}
      [ $SORTIE_ATTEMPT != 1 ] || { pass_weeks; exit 1; }
      find code -atime -1 -mtime +30`;
    expect((await world.sortie(['run', '--retries', '1', ...sh(line)])).stdout).toMatch(/attempt 2\ncode\n$/);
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
