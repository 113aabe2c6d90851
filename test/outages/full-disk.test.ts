import { basename, join } from 'node:path';
import { inject } from 'vitest';
import { Clients } from '../soak/clients.ts';
import { Disk } from '../soak/disks.ts';
import { Grounds } from '../soak/grounds.ts';
import { HELD, sh, test } from '../support/site.ts';

const LOSS = 'Part of the log was lost';

/** It leaves the runner no page: not even that of the saved environment, which goes at the end. */
const filling = (disk) => sh(`echo kept >out; rm ../secrets-0.sh; cat /dev/zero >${disk}/filler; seq 20000; exit 3`);

test.concurrent.for([[], ['--sweep', 'a=1']].map((flags) => ({ flags })))(
  'a job that fills its disk keeps its exit code and outputs, and tells of its log: $flags',
  async ({ flags }, { world, expect, onTestFinished }) => {
    const disk = new Disk('here', `${world.root}-disk`);
    await disk.mount(4);
    onTestFinished(() => disk.remove());
    world.use('local', { root: join(disk.path, 'root') });
    const { code, stdout, stderr } = await world.sortie(['run', '--json', ...flags, ...filling(disk.path)]);
    expect([code, stderr]).toEqual([3, expect.stringContaining(LOSS)]);
    expect(world.output(JSON.parse(stdout).id, flags.length ? '0/out' : 'out')).toBe('kept\n');
  },
);

test.concurrent('so does a pod that fills its workspace', async ({ expect, onTestFinished }) => {
  const grounds = new Grounds();
  onTestFinished(() => grounds.clear());
  await grounds.lay(0);
  const args = ['run', '--on', 'kube-ws', '--name', grounds.name, ...filling('/workspace')];
  const { code, stderr } = await new Clients(inject('dist'), grounds).sortie(
    args,
    AbortSignal.timeout(90_000),
    grounds.project({}),
  );
  expect([code, stderr]).toEqual([3, expect.stringMatching(new RegExp(`${LOSS}.*Pulled 1 file`, 's'))]);
});

test.concurrent('a sweep whose disk fills just as Slurm takes it is known to be accepted', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const site = siteOn('alpha');
  const disk = new Disk('alpha', `/mnt/${basename(site.dir)}`);
  await disk.mount(4);
  onTestFinished(() => disk.remove());
  site.configure({ root: `${disk.path}/root` });
  site.shim('sbatch', `$real "$@"; cat /dev/zero 2>/dev/null >${disk.path}/filler; true`);
  const { id, nativeId } = await world.json(['run', '-d', HELD, '--sweep', 'a=1,2', '--', 'true']);
  await disk.free();
  await site.admin(`scontrol release ${nativeId}`);
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
});
