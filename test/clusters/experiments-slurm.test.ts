import { readdirSync } from 'node:fs';
import { folderCases, loggingTask, sweepCases, tally, upTo } from '../contract/experiments.ts';
import { casesOn } from '../support/cases.ts';
import { becomes, HELD, sh, test } from '../support/site.ts';
import { slurmTarget } from '../support/slurm-target.ts';
import { slurmCluster } from '../support/testbed.ts';
import { pathsIn } from '../support/tree.ts';
import { until } from '../support/world.ts';

const folderOf = (site) => ({ path: site.dir, clientPath: site.path('') });

sweepCases(casesOn(slurmTarget('alpha')));
folderCases(casesOn(slurmTarget('beta')));

test.concurrent('B10 sends the rest of a sweep as a submit limit makes room, and adopts an array whose reply was lost', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  // The testbed enforces no limits, so this stands in for MaxSubmitJobs=4.
  const limit = `for word do case $word in --array=0-*) size=\${word#*=0-} size=$((\${size%\\%*} + 1)) ;; --job-name=*) name=\${word#*=} ;; esac; done
    live=$(/usr/bin/squeue -h -r -o %j | grep -c "^\${name%.*}")
    [ $((live + size)) -le 4 ] || { echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1; }
    if [ "$name" != "\${name%.0-*}" ] || ! mkdir $here/lost 2>/dev/null; then exec $real "$@"; fi
    $real "$@" >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1`;
  site.shim('sbatch', limit);
  const sent = await world.sortie([
    'run',
    '-d',
    '--sweep',
    'n=1..7',
    '--max-parallel',
    '3',
    ...loggingTask(folderOf(site), site.gate()),
  ]);
  expect(sent.stderr).toContain('This machine must be on to send the other');
  const id = sent.stdout.trim();
  await becomes(world, id, ({ tasks }) => tasks[0].state === 'running' && tasks[6].state === 'queued');
  site.write('go');
  await until('all tasks, with no command running', () => tally(folderOf(site)).started.length >= 7);
  expect((await world.json(['wait', id])).state).toBe('succeeded');
  expect(tally(folderOf(site)).started).toEqual(upTo(7));
  expect(readdirSync(site.path(''))).toContain('lost');
  // No array but the last is smaller than the throttle.
  const sizes = site.lines(`root/jobs/${id}/arrays`).map((line) => line.split(' ')[1] - line.split(' ')[0] + 1);
  expect(Math.min(...sizes.slice(0, -1))).toBeGreaterThanOrEqual(3);
});

test.concurrent('T7 follows a throttled array with scattered tasks cancelled, in one call for each status', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.shim('squeue', 'echo asked >>$here/queries; exec $real "$@"');
  const id = await world.submit(['--sweep', 'n=1..90', '--max-parallel', '2', HELD, '--', 'true']);
  const odd = upTo(30).map((index) => 2 * index + 9);
  await world.json(['cancel', ...odd.map((task) => `${id}.${task}`)]);
  site.remove('queries');
  const { tasks } = await world.json(['status', id]);
  expect(site.lines('queries')).toHaveLength(1);
  expect(tasks.map(({ state }) => state)).toEqual(
    tasks.map(({ index }) => (odd.includes(index) ? 'cancelled' : 'queued')),
  );
  expect(await site.admin(`squeue -h -r -o %K --name=${id}.0-89 | wc -l`)).toBe('60');
  expect(await world.json(['why', id])).toMatchObject({ waitingHelps: 'blocked' });
});

test.concurrent("leaves --after to Slurm on one cluster, holds it across two, and reruns with the other's settings", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const clusters = {
    alpha: slurmCluster('alpha', { root: `${site.dir}/root`, env: { SITE: 'a' } }),
    beta: slurmCluster('beta', { env: { SITE: 'b' } }),
  };
  world.configure({ clusters });
  const first = await world.json(['run', '-d', '--on', 'alpha', ...sh(`${site.gate()}; echo "$SITE"`)]);
  const near = await world.json(['run', '-d', '--on', 'alpha', '--after', first.id, '--', 'true']);
  expect(await site.field(near, 'Dependency')).toContain(`afterok:${first.nativeId}`);
  const far = await world.json(['run', '-d', '--on', 'beta', '--after', first.id, '--', 'true']);
  expect(far).toMatchObject({
    state: 'queued',
    nativeId: null,
    detail: expect.stringContaining('This machine holds it'),
  });
  site.write('go');
  for (const { id } of [near, far]) expect((await world.json(['wait', id])).state).toBe('succeeded');
  const moved = await world.sortie(['rerun', first.id, '--on', 'beta']);
  expect(moved, moved.stderr).toMatchObject({ code: 0, stdout: 'b\n' });
});

test.concurrent('brings home a task that is cancelled between attempts, and removes the secrets of a killed one', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  const line = `echo saved >checkpoint; [ {{n}} = 1 ] || [ $SORTIE_ATTEMPT = 2 ] || exit 1; trap "" TERM; echo deaf; sleep 300`;
  const id = await world.submit(['--sweep', 'n=0,1', '--retries', '1', '--secret', 'TOKEN', ...sh(line)], {
    env: { TOKEN: 't' },
  });
  await becomes(
    world,
    id,
    ({ tasks }) => tasks[0].attempt === 2 && site.lines(`root/jobs/${id}.1/log`).includes('deaf'),
  );
  await world.json(['cancel', id]);
  expect(pathsIn(site.path('root/jobs')).filter((path) => path.includes('secrets-'))).toEqual([]);
  await world.json(['wait', id]);
  expect(world.output(id, '0/checkpoint')).toBe('saved\n');
});

test.concurrent('warns every node, and waits for a program whose shell the warning has ended', async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('alpha');
  world.write({
    'slow.sh': `trap 'sleep 3; echo saved >>saved; exit' TERM; for _ in 1 2 3; do sleep 300 & wait $!; done`,
  });
  const flags = ['--nodes', '2', '--requeue', '--max-attempts', '1', '--warn-signal', 'TERM', '--time', '40s'];
  const job = await world.json(['run', ...flags, ...sh('sh slow.sh; echo after')]);
  expect([job.reason, world.output(job.id, 'saved')]).toEqual(['timeout', 'saved\nsaved\n']);
});
