import { existsSync } from 'node:fs';
import { keptBy, removedBy } from '../support/results.ts';
import { sh, test } from '../support/site.ts';

test.concurrent('gc keeps a folder while a script that submitted itself again runs there', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const link = `if [ -e first ]; then ${site.gate()}; echo 2 >second; exit; fi\necho 1 >first\nsbatch "$0"\n`;
  world.write({ 'chain.sh': `#!/bin/sh\n#SBATCH --time=5\n${link}` });
  const { id } = await world.json(['run', '--script', 'chain.sh']);
  const [next] = /\d+/.exec(world.output(id, 'sortie.log'));
  expect((await keptBy(world, '--force', id)).why).toBe(`the scheduler's job ${next} runs from its folder`);

  site.write('go');
  await expect.poll(() => site.admin(`squeue -h -o %i -j ${next}`), { timeout: 90_000, interval: 1000 }).toBe('');
  expect((await keptBy(world, id)).why).toContain('second');
  expect((await world.json(['pull', id])).files).toContain('second');
  expect(await removedBy(world, id)).toEqual([id]);
});

test.concurrent('gc keeps a folder that it cannot list, or whose users it cannot ask for', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.shim(
    'squeue',
    '[ ! -e "$here/down" ] || { echo "Unable to contact slurm controller" >&2; exit 1; }\nexec "$real" "$@"',
  );
  const { id } = await world.json([
    'run',
    '--outputs',
    'small',
    ...sh('echo >small; mkdir big; echo 1 >big/a; chmod 600 big'),
  ]);
  expect((await keptBy(world)).why).toMatch(/could not be listed whole.*big/);
  await site.ssh(`chmod 700 ${site.dir}/root/jobs/${id}/work/big`);
  expect((await world.json(['pull', id, '--all'])).files).toEqual(['big/a']);
  site.write('down');
  expect((await keptBy(world)).why).toContain('Unable to contact');
  site.remove('down');
  expect([await removedBy(world), existsSync(site.path(`root/jobs/${id}`))]).toEqual([[id], false]);
});

test.concurrent("a task on its node's disk outlasts a requeue during its copy back", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  // Only the copy back packs a folder that has `saved`.
  const requeue =
    'scontrol requeue "$SLURM_JOB_ID"; until [ -z "$(squeue -h -t running -j "$SLURM_JOB_ID")" ]; do sleep 0.2; done; sleep 2';
  site.write(
    'bin/tar',
    `#!/bin/sh\nif [ "$1" = -cf ] && [ -e saved ] && mkdir ${site.dir}/once; then ${requeue}; fi\nexec /bin/tar "$@"\n`,
  );
  site.configure({ login_setup: `PATH=${site.dir}/bin:$PATH` });
  const flags = ['--sweep', 'n=1', '--task-folder', 'node', '--requeue', '--time', '10m'];
  const { id, nativeId } = await world.json(['run', '-d', ...flags, ...sh('echo "$SORTIE_ATTEMPT of {{n}}" >>saved')]);
  await site.appears('once');
  // Slurm holds a requeued job back for two minutes.
  const start = `scontrol update job=${nativeId} starttime=now 2>/dev/null; squeue -h -o %i --name=${id}`;
  await expect.poll(() => site.admin(start), { timeout: 100_000, interval: 1000 }).toBe('');
  await world.json(['wait', id]);
  expect(world.output(id, '0/saved')).toBe('1 of 1\n2 of 1\n');
});
