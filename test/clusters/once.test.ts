import fc from 'fast-check';
import { describe } from 'vitest';
import { relayTo } from '../support/relay.ts';
import { BOTH, ends, HELD, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

const TIMED_OUT =
  'echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1';

const counted = (site) => sh(`echo "$SORTIE_JOB_ID" >>${site.dir}/runs`);

/** A shim for sbatch whose first call is special, and that counts calls. */
function firstSbatch(site, body) {
  site.shim('sbatch', `echo >>$here/calls\nmkdir $here/first 2>/dev/null || exec $real "$@"\n${body}`);
}

/** Keeps a request, as a busy controller does, until the test runs `late`. */
const KEEP_REQUEST = `{ printf %s "$real"; printf " '%s'" "$@"; } >$here/late`;

describe.each(BOTH)('on %s', (host) => {
  test.concurrent('B3 a client killed at any moment leaves one run or none', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    const began = Date.now();
    await world.submit(counted(site));
    const spanMs = Date.now() - began;
    for (const percent of fc.sample(fc.noBias(fc.integer({ min: 30, max: 100 })), { seed: 7, numRuns: 10 })) {
      world.write({ 'changed.txt': `${percent}` });
      const { child, done } = world.start(['run', '-d', ...counted(site)]);
      setTimeout(() => child.kill('SIGKILL'), (spanMs * percent) / 100);
      await done;
    }
    const jobs = await until('every job to be settled', async () => {
      const listed = await world.json(['ls']);
      return listed.every(({ exitCode }) => exitCode !== null) && listed;
    });
    await site.drained(...jobs.map(({ id }) => id));
    const [ran, others] = [true, false].map((wanted) => jobs.filter(({ exitCode }) => (exitCode === 0) === wanted));
    expect(site.lines('runs').sort()).toEqual(ran.map(({ id }) => id).sort());
    expect(others).toMatchObject(others.map(() => ({ state: 'failed', reason: 'rejected' })));
  });

  test.concurrent('B3 killed before its files are in place, it never runs', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    site.shim(
      'tar',
      `cat >$here/upload; touch $here/reached; ${site.gate()}; $real "$@" <$here/upload; touch $here/left`,
    );
    const running = world.start(['run', ...counted(site)]);
    await site.appears('reached');
    expect(await world.json(['ls'])).toMatchObject([{ state: 'submitting' }]);
    running.child.kill('SIGKILL');
    await running.done;
    const [job] = await world.json(['ls']);
    expect(job).toMatchObject({ state: 'failed', reason: 'rejected' });
    site.write('go');
    await site.appears('left');
    await until('the upload to be cleared', async () => !(await site.admin(`ls ${site.dir}/root/incoming`)));
    expect([await site.live(job.id), site.lines('runs')]).toEqual([[], []]);
  });

  for (const [moment, before, after] of [
    ['just before', '', '$real "$@"'],
    ['just after', '$real "$@"', ''],
  ]) {
    test.concurrent(`B3 killed ${moment} sbatch, it runs once`, async ({ world, siteOn, expect }) => {
      const site = siteOn(host);
      site.shim('sbatch', `${before}\ntouch $here/reached; ${site.gate()}\n${after}`);
      const running = world.start(['run', ...counted(site)]);
      await site.appears('reached');
      running.child.kill('SIGKILL');
      await running.done;
      const [{ id, state }] = await world.json(['ls']);
      expect(state === 'submitting').toBe(!before);
      site.write('go');
      expect(await ends(world, id)).toMatchObject({ state: 'succeeded' });
      expect(site.lines('runs')).toEqual([id]);
    });
  }

  test.concurrent('B3 a job whose id was hidden by a timeout is adopted', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    firstSbatch(site, `$real "$@" >$here/id; ${TIMED_OUT}`);
    const job = await world.json(['run', ...counted(site)]);
    expect(job).toMatchObject({ state: 'succeeded', nativeId: site.lines('id')[0] });
    expect([site.lines('runs'), site.lines('calls').length]).toEqual([[job.id], 1]);
  });

  test.concurrent('B3 ssh is cut just after sbatch', async ({ world, siteOn, expect, onTestFinished }) => {
    const site = siteOn(host);
    const relay = await relayTo(world, site, onTestFinished);
    firstSbatch(site, `$real "$@" >$here/id; touch $here/reached; ${site.gate()}`);
    const running = world.json(['run', ...counted(site)]);
    await site.appears('reached');
    relay.drop();
    const job = await running;
    expect(job).toMatchObject({ state: 'succeeded', nativeId: site.lines('id')[0] });
    expect([site.lines('runs'), site.lines('calls').length]).toEqual([[job.id], 1]);
  });

  test.concurrent('B3 a late twin runs nothing, and does not stay queued', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    firstSbatch(site, `${KEEP_REQUEST}; ${TIMED_OUT}`);
    const job = await world.json(['run', ...counted(site)]);
    await site.ssh(`sh ${site.dir}/late`);
    await site.drained(job.id);
    await site.ssh(`sed 's/sbatch/& --hold/' ${site.dir}/late | sh`);
    expect(await site.live(job.id)).toHaveLength(1);
    expect(await world.json(['ls'])).toMatchObject([{ state: 'succeeded', nativeId: job.nativeId }]);
    expect([await site.live(job.id), site.lines('runs')]).toEqual([[], [job.id]]);
  });
});

test.concurrent('B3 a twin that starts first becomes the job', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  firstSbatch(site, `${KEEP_REQUEST}; ${TIMED_OUT}`);
  const id = await world.submit([HELD, ...counted(site)]);
  const nativeId = (await site.ssh(`sed "s/'--hold'//" ${site.dir}/late | sh`)).trim();
  await site.appears('runs');
  expect(await ends(world, id)).toMatchObject({ state: 'succeeded', nativeId });
  await site.drained(id);
  expect(site.lines('runs')).toEqual([id]);
});

test.concurrent('B3 a submission that was given up cannot run later', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim(
    'sbatch',
    `${KEEP_REQUEST}; for word; do case $word in */runner.sh) cp "$word" $here ;; esac; done; ${TIMED_OUT}`,
  );
  const { code, stderr } = await world.sortie(['run', ...counted(site)]);
  expect({ code, stderr }).toMatchObject({ code: 125, stderr: expect.stringContaining('The job did not run') });
  await site.ssh(`sed "s|[^']*/runner.sh|${site.dir}/runner.sh|" ${site.dir}/late | sh`);
  const [job] = await world.json(['ls']);
  await site.drained(job.id);
  expect([job.reason, site.lines('runs')]).toEqual(['rejected', []]);
});

test.concurrent('a job that Slurm refuses, yet lists, is not taken for accepted', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const refuse = 'echo "sbatch: error: Requested node configuration is not available" >&2; exit 1';
  site.shim('sbatch', `scancel "$($real --hold "$@")"; touch $here/reached; ${site.gate()}; ${refuse}`);
  const running = world.sortie(['run', ...counted(site)]);
  await site.appears('reached');
  expect(await world.json(['ls'])).toMatchObject([{ state: 'submitting', nativeId: null }]);
  site.write('go');
  expect((await running).code).toBe(125);
  expect(await world.json(['ls'])).toMatchObject([{ reason: 'rejected', nativeId: null }]);
});
