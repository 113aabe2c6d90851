import { existsSync } from 'node:fs';
import { becomes, HELD, prints, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

const DOWN = 'echo "slurm_load_jobs error: Unable to contact slurm controller (connect failure)" >&2; exit 1';
const FORBIDDEN = 'echo "Access/permission denied" >&2; exit 1';

const waiting = async (site, id) =>
  (await site.admin('squeue --all -h -o %j')).split('\n').filter((name) => name.startsWith(id));

/** Waits by the job's own log, as a sortie command would act on what it finds. */
const logs = (site, id, text) =>
  until(text, () => site.lines(`root/jobs/${id}/log`).some((line) => line.includes(text)), 150_000);

for (const [what, flags, slowName] of [
  ['its first array', ['--sweep', 'n=1..5'], '.0-4'],
  ['a later array', ['--sweep', 'n=1..5'], '.2-'],
  ['a plain job', [], ''],
]) {
  test.concurrent(`a cancel leaves nothing queued while sbatch is taking ${what}`, async ({
    world,
    siteOn,
    expect,
  }) => {
    const site = siteOn('alpha');
    // For a later array, a submit limit lets two tasks in, and the background process sends the rest.
    const limit = `case $* in *.0-4*) full=yes ;; *.2-*) [ -e $here/room ] || full=yes ;; esac
      [ -z "$full" ] || { echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1; }`;
    const isLater = slowName === '.2-';
    const slow = `case $* in *--job-name=*${slowName}*) touch $here/slow; ${site.gate()} ;; esac`;
    site.shim('sbatch', `${isLater ? limit : ''}\n${slow}\n$real "$@"; touch $here/taken`);
    const run = world.start(['run', '-d', HELD, ...flags, '--', 'echo', flags.length ? '{{n}}' : 'once']);
    if (isLater) {
      await run.done;
      site.remove('taken');
      site.write('room');
    }
    await site.appears('slow');
    run.child.kill('SIGKILL');
    const [{ id }] = await world.json(['ls']);
    await world.json(['cancel', id]);
    expect(await world.json(['status', id])).toMatchObject({ state: 'cancelled' });
    site.write('go');
    await site.appears('taken');
    await until('the queue to empty, with no command running', async () => !(await waiting(site, id)).length);
  });
}

test.concurrent('cancels an array that turns up after its sweep was cancelled', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const late = `(${site.gate()}; cd /; $real "$@"; touch $here/taken) >/dev/null 2>&1 &`;
  site.shim(
    'sbatch',
    `case $* in *.0-4*) echo 'sbatch: error: Invalid job array specification' >&2; exit 1 ;; *.0-1*) exec $real "$@" ;; esac
    if mkdir $here/late 2>/dev/null; then ${late} fi; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1`,
  );
  const id = await world.submit([HELD, '--sweep', 'n=1..5', '--', 'echo', '{{n}}']);
  await world.json(['cancel', id]);
  site.write('go');
  await site.appears('taken');
  expect(await world.json(['ls'])).toMatchObject([{ state: 'cancelled' }]);
  expect(await waiting(site, id)).toEqual([]);
});

test.concurrent('a job waits out a controller that is down, and requeues itself', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('scontrol', `echo >>$here/tries; [ $(wc -l <$here/tries) -gt 4 ] || { ${DOWN}; }; exec $real "$@"`);
  const line = '[ $SORTIE_ATTEMPT = 2 ] || exec sleep 300; echo done';
  const job = await world.json(['run', '-d', '--requeue', '--time', '4s', ...sh(line)]);
  await logs(site, job.id, 'done');
  expect(await world.json(['wait', job.id])).toMatchObject({ state: 'succeeded', attempt: 2, nativeId: job.nativeId });
});

test.concurrent("requeues a job that Slurm's own limit stops while the controller comes back", {
  timeout: 240_000,
}, async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim(
    'scontrol',
    `touch $here/tried; $real -o show job $2 | grep -q Reason=TimeLimit || { ${DOWN}; }; exec $real "$@"`,
  );
  const line = '[ $SORTIE_ATTEMPT = 2 ] || exec sleep 300; echo done';
  const job = await world.json(['run', '-d', '--requeue', '--time', '4s', ...sh(line)]);
  await site.appears('tried');
  await site.admin(`scontrol update JobId=${job.nativeId} EndTime=now+1`);
  await logs(site, job.id, 'done');
  expect(await world.json(['wait', job.id])).toMatchObject({ state: 'succeeded', attempt: 2, nativeId: job.nativeId });
});

test.concurrent('the next command submits the attempts of a job that could not requeue itself', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  site.shim('scontrol', FORBIDDEN);
  const line = 'echo "$SORTIE_ATTEMPT $TOKEN" >>seen; exec sleep 300';
  const flags = ['--requeue', '--max-attempts', '3', '--time', '4s', '--secret', 'TOKEN'];
  const id = await world.submit([...flags, ...sh(line)], { env: { TOKEN: 't' } });
  await logs(site, id, 'could not requeue');
  await site.forgotten(id);
  expect(await world.json(['ls'])).toMatchObject([{ exitCode: null }]);
  expect(await world.json(['wait', id])).toMatchObject({ reason: 'timeout', attempt: 3 });
  expect(world.output(id, 'seen')).toBe('1 t\n2 t\n3 t\n');
  expect(existsSync(site.path(`root/jobs/${id}/secrets.sh`))).toBe(false);
  expect((await world.sortie(['why', id])).stdout).toContain('--max-attempts');
});

test.concurrent('--after-any never starts a job between the attempts of another', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('scontrol', FORBIDDEN);
  const line = `[ $SORTIE_ATTEMPT = 2 ] || exit 3; ${site.gate()}; echo whole >model`;
  const first = await world.json(['run', '-d', HELD, '--retries', '1', ...sh(line)]);
  const heir = () => world.submit(['--after-any', first.id, '--from', first.id, ...sh('cat $SORTIE_FROM/model')]);
  const early = await heir();
  await site.admin(`scontrol release ${first.nativeId}`);
  await logs(site, early, 'is not over');
  expect(await world.json(['wait', early])).toMatchObject({ state: 'failed', reason: 'dependency' });

  await world.reaches(first.id, 'running');
  await logs(site, first.id, 'attempt 2');
  const later = await heir();
  site.write('go');
  expect(await world.json(['wait', later])).toMatchObject({ state: 'succeeded' });
  expect(world.output(later, 'sortie.log')).toBe('whole\n');
});

test.concurrent("submits a task's retry that it could not get itself, and says when Slurm refuses one", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.shim('scontrol', FORBIDDEN);
  site.shim('sbatch', `case $* in *.2-2*) echo 'sbatch: error: Invalid account' >&2; exit 1 ;; esac; exec $real "$@"`);
  const line = 'echo $SORTIE_ATTEMPT >>seen; [ {{n}} = 0 ] || [ $SORTIE_ATTEMPT = 2 ] || exit 3';
  const { id, tasks } = await world.json(['run', '--sweep', 'n=0..2', '--retries', '1', ...sh(line)]);
  expect(tasks).toMatchObject([
    { state: 'succeeded', attempt: 1 },
    { state: 'succeeded', attempt: 2 },
    { state: 'failed', exitCode: 3, attempt: 1 },
  ]);
  expect((await world.json(['status', `${id}.2`])).detail).toContain('Invalid account');
  expect([0, 1, 2].map((task) => world.output(id, `${task}/seen`))).toEqual(['1\n', '1\n2\n', '1\n']);
});

test.concurrent('does not bring back a job that scancel took as it tried to requeue', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.shim('scontrol', `touch $here/tried; ${DOWN}`);
  const { id, nativeId } = await world.json(['run', '-d', '--requeue', '--time', '4s', '--', 'sleep', '300']);
  await site.appears('tried');
  await site.admin(`scancel ${nativeId}`);
  expect(await world.json(['wait', id])).toMatchObject({ state: 'cancelled', attempt: 1, nativeId });
});

test.concurrent('a job that dies with no exit record ends, while followers crowd the channels', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta', { disk_lag: '12s' });
  const id = await world.submit(sh(`echo up; ${site.gate()}; kill -KILL $PPID`));
  const followers = [0, 1, 2].map(() => world.start(['logs', '-f', id]));
  for (const follower of followers) await prints(follower, 'up\n');
  const wait = world.start(['wait', id]);
  await becomes(world, id, ({ state }) => state === 'running');
  site.write('go');
  const { code, stderr } = await wait.done;
  expect(code).not.toBe(0);
  expect(stderr.match(/It is over/g)).toHaveLength(1);
});
