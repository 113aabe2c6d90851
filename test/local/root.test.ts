import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { pathsIn } from '../support/tree.ts';
import { test } from '../support/world.ts';

test.concurrent('a root inside the project is never uploaded', async ({ world, expect }) => {
  world.write({ code: '' });
  world.env.PLACE = world.project;
  world.use('local', { root: '$PLACE/root' });
  await world.json(['run', '--', 'true']);
  expect((await world.sortie(['run', '--', 'ls'])).stdout).toBe('code\n');
});

test.concurrent('gc leaves only claims, once environments and repositories are old and unused', async ({
  world,
  expect,
}) => {
  const root = join(world.root, 'root');
  world.use('local', { root, prepare: { run: 'echo built >tool', files: ['lock'] } });
  world.write({ lock: '' });
  world.commit();
  const shared = () =>
    ['envs', 'git'].flatMap((kind) => readdirSync(join(root, kind)).map((name) => join(root, kind, name)));

  const first = await world.json(['run', ...sh('cat "$SORTIE_PREPARED/tool"')]);
  expect(world.output(first.id, 'sortie.log')).toBe('built\n');
  const running = await world.submit(['--sync', 'git', ...sh('echo started; sleep 100')]);
  // A job marks its environment as used when it starts.
  await world.prints(running, 'started');
  execFileSync('find', [...shared(), '-exec', 'touch', '-t', '200101010000', '{}', '+']);
  await world.json(['gc']);
  expect(shared()).toHaveLength(2);

  await world.json(['cancel', running]);
  await world.json(['gc', '--force']);
  expect(pathsIn(root)).toEqual([`claims/${first.id}`, `claims/${running}`, 'format'].sort());
});

const modeOf = (path) => statSync(path).mode & 0o777;
const OPEN_UMASK = { through: ['sh', '-c', 'umask 022; exec "$@"', 'sh'] };

test.concurrent("the root and the state are private, and the job keeps the user's umask", async ({ world, expect }) => {
  const root = join(world.root, 'root');
  world.use('local', { root });
  mkdirSync(world.home, 0o755);
  expect((await world.sortie(['run', ...sh('umask')], OPEN_UMASK)).stdout).toBe('0022\n');
  expect(modeOf(root)).toBe(0o700);
  expect(readdirSync(world.home).filter((name) => modeOf(join(world.home, name)) & 0o077)).toEqual([]);
});

test.concurrent('an open root is closed by its next use, and a folder with other uses is not', async ({
  world,
  expect,
}) => {
  const root = join(world.root, 'root');
  world.use('local', { root });
  const { id } = await world.json(['run', '--', 'true']);
  for (const command of [['pull', id], ['check'], ['gc'], ['run', '--', 'true']]) {
    chmodSync(root, 0o755);
    await world.sortie(command);
    expect([command[0], modeOf(root)]).toEqual([command[0], 0o700]);
  }
  world.write({ '../mine/jobs/notes.txt': '' });
  const mine = join(world.root, 'mine');
  chmodSync(mine, 0o755);
  world.use('local', { root: mine });
  expect([(await world.sortie(['run', '--', 'true'])).code, modeOf(mine)]).toEqual([125, 0o755]);
});

test.concurrent('root_access shares a root, until it is taken back', async ({ world, expect }) => {
  const root = join(world.root, 'root');
  const modeAfterRun = async (settings) => {
    world.use('local', { root, ...settings });
    await world.json(['run', '--', 'true']);
    return modeOf(root);
  };
  world.use('local', { root });
  const earlier = await world.json(['run', '--', 'true']);
  expect(await modeAfterRun({ root_access: 'all' })).toBe(0o755);
  expect(await modeAfterRun({ root_access: 'group' })).toBe(0o750);
  await world.json(['pull', earlier.id]);
  expect(modeOf(root)).toBe(0o750);
  expect(await modeAfterRun({})).toBe(0o700);
});
