import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { exited, keeperOf, killKeeper } from '../support/keeper.ts';
import { test, until } from '../support/world.ts';

const blocker = (world) => world.submit(sh(`until [ -e ${world.root}/go ]; do sleep 0.1; done`));
const release = (world) => writeFileSync(join(world.root, 'go'), '');
const logOf = (world) => readFileSync(join(world.home, 'keeper.log'), 'utf8');
const echoing = (world, first, word) =>
  world.submit(['--after', first, '--secret', 'TOKEN', ...sh('echo "$TOKEN $PLAIN [$ONLY_0]"')], {
    env: { TOKEN: `token-${word}`, PLAIN: `plain-${word}`, [`ONLY_${word}`]: 'yes' },
  });

test.concurrent('one keeper sends jobs that come at once, each with its own environment, and then exits', async ({
  world,
  expect,
}) => {
  const first = await blocker(world);
  const ids = await Promise.all([0, 1, 2].map((word) => echoing(world, first, word)));
  const keepers = new Set(await Promise.all(ids.map((id) => keeperOf(world, id))));
  expect(keepers.size).toBe(1);
  expect(await world.json(['status', ids[0]])).toMatchObject({ state: 'queued', waitReason: 'dependency' });
  release(world);
  await exited([...keepers][0]);
  for (const [word, id] of ids.entries()) {
    await world.json(['wait', id]);
    expect(world.output(id, 'sortie.log')).toBe(`token-${word} plain-${word} [${word ? '' : 'yes'}]\n`);
    expect(logOf(world)).toContain(`${id}: send`);
  }
  expect(logOf(world)).not.toContain('token-');
});

test.concurrent('keeper --foreground takes the jobs that it finds and new ones, and stays until it is stopped', async ({
  world,
  expect,
}) => {
  const first = await blocker(world);
  const found = await world.submit(['--after', first, ...sh(`touch ${world.root}/found`)]);
  await killKeeper(world, found);
  const service = world.start(['keeper', '--foreground']);
  expect(await keeperOf(world, found)).toBe(service.child.pid);
  const later = await echoing(world, first, 1);
  expect(await keeperOf(world, later)).toBe(service.child.pid);
  expect(await world.sortie(['keeper', '--foreground'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('already'),
  });
  release(world);
  await until('both to be sent', () => [found, later].every((id) => service.stderr.includes(`${id}: Left`)));
  await world.json(['wait', later]);
  expect(world.output(later, 'sortie.log')).toBe('token-1 plain-1 []\n');
  expect(await world.json(['wait', found])).toMatchObject({ state: 'succeeded' });
  service.child.kill('SIGTERM');
  expect((await service.done).code).toBe(0);
});
