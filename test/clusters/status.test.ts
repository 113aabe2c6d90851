import { ends, HELD, prints, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

const NO_CONTROLLER = 'echo "slurm_load_jobs error: Unable to contact slurm controller" >&2; exit 1';

test.concurrent('T2 old rows and a reused id are not taken for the job', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha', { disk_lag: '0s' });
  site.shim('sacct', 'echo "$*" >$here/asked; echo "$(cat $here/id)|COMPLETED|0:0|1000|2000|old-job"');
  const { id, nativeId } = await world.json(['run', '-d', HELD, '--', 'true']);
  site.write('id', nativeId);
  expect(await world.json(['status'])).toMatchObject({ state: 'queued' });

  await site.admin(`scontrol update JobId=${nativeId} JobName=stranger-${id}`);
  await world.sortie(['cancel', id]);
  expect(await site.live(`stranger-${id}`)).toEqual([nativeId]);
  await site.admin(`scancel ${nativeId}`);
  expect(await world.json(['status'])).toMatchObject({ state: 'cancelled' });
  expect(site.lines('asked')).toEqual([expect.stringContaining(' -S ')]);
});

test.concurrent('T1 T2 accounting tells of a job that the controller forgot', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha', { disk_lag: '0s' });
  site.shim('squeue', ':');
  site.shim('sacct', 'echo "sacct: error: Problem talking to the database: Connection refused" >&2; exit 1');
  const { id, nativeId } = await world.json(['run', '-d', HELD, '--', 'true']);
  await site.admin(`scancel ${nativeId}`);
  expect(await world.json(['status'])).toMatchObject({ state: 'queued', stale: true });
  // For some seconds, accounting has the job under the name "allocation".
  await until('accounting to catch up', async () =>
    (await site.admin(`sacct -XnP -j ${nativeId} -o State,JobName`)).includes(`CANCELLED by 0|${id}`),
  );
  site.remove('bin/sacct');
  expect(await ends(world, id)).toMatchObject({ state: 'cancelled', stale: false });
});

test.concurrent('T3 an unknown state is watched, and lack of memory named', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('squeue', `$real "$@" | sed 's/|RUNNING|/|LEVITATING|/; s/|FAILED|/|OUT_OF_MEMORY|/'`);
  // A job that may be requeued waits for Slurm's word however long that takes.
  const running = world.start(['run', '--sbatch=--requeue', ...sh(`${site.gate()}; kill -KILL $$`)]);
  await prints(running, 'Slurm says LEVITATING', 'stderr');
  site.write('go');
  expect(await running.done).toMatchObject({ code: 137, stderr: expect.stringContaining('out of memory') });
});

test.concurrent('T4 a query that fails or stops halfway is stale', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta', { disk_lag: '0s' });
  site.shim('squeue', NO_CONTROLLER);
  const id = await world.submit([HELD, '--', 'true']);
  const stale = { state: 'queued', stale: true };
  expect(await world.json(['ls'])).toMatchObject([
    { ...stale, staleBecause: expect.stringContaining('Unable to contact') },
  ]);
  // Each ssh session has a process group of its own. `timeout` would start another.
  site.shim('timeout', 'shift; exec "$@"');
  site.shim('squeue', 'kill -KILL $(ps -o sid= -p $$)  $(pgrep -s 0 -x sh)');
  expect(await world.json(['ls'])).toMatchObject([stale]);
  site.remove('bin/squeue');
  expect(await world.json(['ls'])).toMatchObject([{ state: 'queued', stale: false }]);
  expect(await site.live(id)).toHaveLength(1);
});

test.concurrent('T4 a cancel that fails is sent by the next command', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('scancel', NO_CONTROLLER);
  const id = await world.submit([HELD, '--', 'true']);
  expect(await world.sortie(['cancel', id])).toMatchObject({ code: 125, stderr: expect.stringContaining('on record') });
  site.remove('bin/scancel');
  expect(await ends(world, id)).toMatchObject({ state: 'cancelled' });
});

test.concurrent("T6 the user's formats and filters hide nothing", async ({ world, siteOn, expect }) => {
  const filters = 'SQUEUE_PARTITION=urgent SQUEUE_STATES=CD SCANCEL_PARTITION=urgent SCANCEL_INTERACTIVE=true';
  const formats = 'SQUEUE_FORMAT=%u SQUEUE_FORMAT2=UserName SLURM_TIME_FORMAT=relative TZ=Asia/Kathmandu';
  const site = siteOn('alpha', { login_setup: `export ${filters} ${formats}`, queue: 'hidden', disk_lag: '0s' });
  const { id, nativeId, submittedAt } = await world.json(['run', '-d', HELD, '--', 'true']);
  const name = `x|${nativeId}|COMPLETED|0|0|1|2|None|${id}`;
  const other = await site.ssh(`sbatch --parsable --hold -J '${name}' --wrap true`);
  const job = await world.json(['status']);
  await site.admin(`scancel ${other}`);
  expect(job).toMatchObject({ state: 'queued', stale: false });

  const [{ state, endedAt }] = await world.json(['cancel', id]);
  expect(state).toBe('cancelled');
  expect(Date.parse(endedAt)).toBeGreaterThanOrEqual(Date.parse(submittedAt) - 1000);
  expect(Date.parse(endedAt)).toBeLessThanOrEqual(Date.now());
});

test.concurrent('T8 T12 one plain query serves all jobs and followers', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha', { poll: '1h' });
  for (const command of ['squeue', 'sacct', 'scontrol', 'sinfo']) {
    site.shim(command, `echo "${command} $*" >>$here/queries; exec $real "$@"`);
  }
  const ids = await Promise.all([1, 2, 3, 4].map(() => world.submit([HELD, '--', 'true'])));
  await world.json(['ls']);
  expect(site.lines('queries')).toEqual([expect.stringMatching(/^squeue (?!.*--json)/)]);

  const followers = ids.map((id) => world.start(['logs', '-f', id]));
  for (const follower of followers) await prints(follower, 'held', 'stderr');
  await site.admin(`scontrol release ${(await site.live(...ids)).join(',')}`);
  for (const { done } of followers) expect(await done).toMatchObject({ code: 0 });
  expect(site.lines('queries')).toHaveLength(1);
});
