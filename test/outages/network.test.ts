import { BOTH, countingJob, prints, test } from '../support/site.ts';
import { testbed } from '../support/testbed.ts';

for (const host of BOTH) {
  test.concurrent(`S6 T4 a log from ${host} survives a cut network`, async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    const { args, log } = countingJob(site);
    const running = world.start(['run', ...args]);
    await prints(running, '\n1000\n');
    const { id } = await world.reaches('project', 'running');
    await testbed('cut', host);
    try {
      site.write('second');
      site.write('third');
      await site.drained(id);
      expect(await world.json(['ls'])).toMatchObject([{ state: 'running', stale: true, exitCode: null }]);
      await prints(running, 'running (stale)', 'stderr');
    } finally {
      await testbed('mend', host);
    }
    expect(await running.done).toMatchObject({ code: 3, stdout: log });
    expect(world.output(id, 'sortie.log')).toBe(log);
  });
}
