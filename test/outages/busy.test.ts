import { sh, test } from '../support/site.ts';
import { explained, hasCause, ownPartition } from '../support/why.ts';

test('why and clusters tell busy GPUs from drained ones', async ({ world, siteOn, expect, onTestFinished }) => {
  const site = siteOn('beta');
  const queue = await ownPartition(site, onTestFinished, 'nodes=beta-n2');
  const submit = (gpus) => world.submit(['--queue', queue, '--gpus', gpus, '--time', '2h', ...sh(site.gate())]);
  await world.reaches(await submit('3'), 'running');
  const [first, second] = [await submit('4'), await submit('2')];

  const next = await explained(
    world,
    first,
    ({ cause, estimatedStart }) => cause.includes('Resources') && estimatedStart,
  );
  expect(next).toMatchObject({
    waitingHelps: 'yes',
    position: { queue, place: 1, of: 2 },
    facts: [`The partition ${queue} has 1 of 4 GPUs free, and the job needs 4 on one node.`],
    advice: [
      'Another --queue has enough GPUs free now: main.',
      'With --gpus 1 it would fit what is free now.',
      expect.any(String),
    ],
  });
  expect((Date.parse(next.estimatedStart) - Date.now()) / 3_600_000).toBeCloseTo(2, 0);
  expect(await explained(world, second, hasCause('Priority'))).toMatchObject({ position: { place: 2, of: 2 } });
  expect(await world.json(['clusters', '--timeout', '1m'])).toMatchObject([
    { gpus: [{ type: 'h100', free: 5, total: 8 }], jobs: { running: 1, waiting: 2 } },
  ]);

  await site.admin('scontrol update node=beta-n2 state=drain reason="bad fan"');
  try {
    expect(await world.json(['why', first])).toMatchObject({
      waitingHelps: 'blocked',
      estimatedStart: null,
      facts: [`No node of ${queue} that could run it is in service: beta-n2 is draining (bad fan).`],
      advice: ['Another --queue would take it as it is: main (up to 2d).', expect.stringContaining('administrators')],
    });
    expect(await world.json(['clusters', '--timeout', '1m'])).toMatchObject([
      { gpus: [{ free: 4, total: 8 }], notes: ['Down, drained or reserved: 1 of 2 nodes.'] },
    ]);
  } finally {
    await site.admin('scontrol update node=beta-n2 state=resume');
  }
});
