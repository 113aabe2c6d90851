import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { slurmCluster } from '../support/testbed.ts';
import { test, until } from '../support/world.ts';

test('a race that is cancelled before any entrant is sent ends, and so does its client', async ({ world, expect }) => {
  world.configure({ clusters: { alpha: slurmCluster('alpha'), beta: slurmCluster('beta') } });
  // Once the race is on record, no cluster can be reached until the test says so.
  const isHeld = `ls ${world.home}/jobs/*.json >/dev/null 2>&1 && [ ! -e ${world.root}/go ]`;
  const hold = `while ${isHeld}; do touch ${world.root}/held; sleep 0.1; done`;
  world.write({ '../bin/ssh': `#!/bin/sh\n${hold}\nPATH=\${PATH#*:} exec ssh "$@"\n` }, 0o755);
  const env = { PATH: `${world.root}/bin:${process.env.PATH}` };
  const run = world.start(['run', '--on', 'alpha,beta', '--', 'echo', 'ran'], { env });
  await until('the entrants to be held up', () => existsSync(join(world.root, 'held')));
  const cancel = world.start(['cancel', 'project']);
  await until('the cancel', async () => /withdrawn/.test((await world.json(['status'])).detail) || cancel.stderr);
  world.write({ '../go': '' });
  expect(await run.done).toMatchObject({ code: 143, stdout: '' });
});
