import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { test, until } from '../support/world.ts';

test('a pull waits for a suspended one however long, says so, and the file is whole', async ({ world, expect }) => {
  const id = await world.submit(sh('head -c 20000000 /dev/urandom >model.pt; sha256sum <model.pt'));
  const { outputDir } = await world.reaches(id, 'succeeded');
  // The first pull gets as far as asking for the digest.
  const hold = `touch ${world.root}/asked; until [ -e ${world.root}/go ] || [ ! -d ${world.root} ]; do sleep 0.1; done`;
  world.write({ '../bin/sha256sum': `#!/bin/sh\n${hold}; PATH=\${PATH#*:}; exec sha256sum "$@"\n` }, 0o755);
  const first = world.start(['pull', id], { env: { PATH: `${world.root}/bin:${process.env.PATH}` } });
  await until('the first pull', () => existsSync(join(world.root, 'asked')));
  first.child.kill('SIGSTOP');
  const locks = join(world.home, 'locks');
  for (const name of readdirSync(locks)) utimesSync(join(locks, name), new Date(0), new Date(0));

  const second = world.start(['pull', id]);
  await until('word of the first', () => second.stderr.includes(`kill -CONT ${first.child.pid}`));
  expect(second.child.exitCode).toBeNull();
  world.write({ '../go': '' });
  first.child.kill('SIGCONT');
  expect(await Promise.all([first.done, second.done])).toMatchObject([{ code: 0 }, { code: 0 }]);
  const digest = createHash('sha256')
    .update(readFileSync(join(outputDir, 'model.pt')))
    .digest('hex');
  expect((await world.sortie(['logs', id])).stdout).toBe(`${digest}  -\n`);
});
