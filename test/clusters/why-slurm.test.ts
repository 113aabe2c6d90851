import { HELD, prints, test } from '../support/site.ts';
import { explained, hasCause, ownPartition } from '../support/why.ts';

test.concurrent("a limit above the partition's: names the limit, and the partitions that would do", async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('alpha');
  const run = world.start(['run', '--queue', 'urgent', '--time', '3h', '--', 'true']);
  await prints(run, 'PartitionTimeLimit).\n', 'stderr');
  const { code, stdout } = await world.sortie(['why']);
  const [first, ...rest] = stdout.split('\n');
  expect([code, first]).toEqual([0, run.stderr.trimEnd().split('\n').at(-1)]);
  expect(rest).toEqual([
    '  Why      The partition urgent allows 1h, and the job asks for 3h.',
    '  Waiting  will not help',
    '  To do    Ask for --time 1h or less.',
    '           Another --queue would take it as it is: main (up to 2d).',
    expect.stringContaining('sortie cancel'),
    '',
  ]);
});

test.concurrent('a held job, and one that waits for its time', async ({ world, siteOn, expect }) => {
  siteOn('alpha');
  const [held, later] = await Promise.all(
    [HELD, '--sbatch=--begin=now+2hours'].map((flag) => world.submit([flag, '--', 'true'])),
  );
  const why = await world.json(['why', held]);
  expect(why).toMatchObject({ cause: why.job.detail, waitingHelps: 'blocked', position: null, estimatedStart: null });
  expect(why.advice).toEqual([`Release it, on the cluster: scontrol release ${why.job.nativeId}`]);

  const { waitingHelps, estimatedStart, job } = await explained(world, later, hasCause('BeginTime'));
  expect(waitingHelps).toBe('yes');
  expect((Date.parse(estimatedStart) - Date.parse(job.submittedAt)) / 3_600_000).toBeCloseTo(2, 1);
});

test.concurrent('a partition that is down, and one that is drained', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const site = siteOn('beta');
  const queue = await ownPartition(site, onTestFinished, `nodes=${site.host}-n[1-2] state=down`);
  const id = await world.submit(['--queue', queue, '--time', '2h', '--', 'true']);
  const advice = ['Another --queue would take it as it is: main (up to 2d).'];
  expect(await explained(world, id, hasCause('PartitionDown'))).toMatchObject({
    waitingHelps: 'blocked',
    facts: [`The partition ${queue} is down.`],
    advice: [...advice, expect.stringContaining('administrators')],
  });
  const [{ queues }] = await world.json(['clusters', '--timeout', '1m']);
  expect(queues).toContainEqual(
    expect.objectContaining({ name: queue, open: false, waiting: 1, running: 0, freeGpus: 0, totalGpus: 8 }),
  );

  await site.admin(`scontrol update partition=${queue} state=drain`);
  expect(await world.sortie(['run', '--queue', queue, '--time', '2h', '--', 'true'])).toMatchObject({ code: 125 });
  expect(await world.json(['why'])).toMatchObject({
    job: { reason: 'rejected' },
    facts: [`The partition ${queue} is drained, so it takes no new jobs.`],
    advice,
  });
});

test.concurrent('a request that no node fits, and a partition that is missing', async ({ world, siteOn, expect }) => {
  siteOn('alpha');
  await world.sortie(['run', '--gpus', 'a100:5', '--', 'true']);
  expect(await world.json(['why'])).toMatchObject({
    cause: expect.stringContaining('alpha refused the job'),
    waitingHelps: 'no',
    facts: ['A node of main has 4 a100 GPUs at most, and the job asks for 5 on each.'],
  });
  await world.sortie(['run', '--queue', 'urgnet', '--', 'true']);
  expect(await world.json(['why'])).toMatchObject({ advice: ['Did you mean --queue urgent?'] });
});

test.concurrent('ls --watch asks the scheduler only at its interval', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha', { poll: '1h' });
  site.shim('squeue', 'echo asked >>$here/queries; exec $real "$@"');
  const held = await world.submit([HELD, '--', 'true']);
  const watch = world.start(['ls', '--watch']);
  await prints(watch, held);
  // To show this job, the watch has to go round again.
  await prints(watch, `${await world.submit(['--on', 'local', '--', 'true'])}: succeeded`);
  expect(site.lines('queries')).toEqual(['asked']);
});
