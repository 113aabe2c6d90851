import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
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
  const running = await world.submit(['--sync', 'git', '--', 'sleep', '100']);
  execFileSync('find', [...shared(), '-exec', 'touch', '-t', '200101010000', '{}', '+']);
  await world.json(['gc']);
  expect(shared()).toHaveLength(2);

  await world.json(['cancel', running]);
  await world.json(['gc', '--force']);
  expect(pathsIn(root)).toEqual([`claims/${first.id}`, `claims/${running}`, 'format'].sort());
});
