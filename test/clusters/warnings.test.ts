import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { HELD, sh, test } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';

describe.concurrent('on beta', () => {
  test('T11: a warning signal reaches a command that no srun started', async ({ world, siteOn, expect }) => {
    siteOn('beta');
    const { request } = await world.json(['run', '--dry-run', '--sbatch=--signal=USR1@60', '--', 'true']);
    expect(request).toContain('--signal=B:USR1@60');
  });

  test('T11: TERM as a warning is no cancel, and the command decides how the job ends', async ({
    world,
    siteOn,
    expect,
  }) => {
    const site = siteOn('beta');
    const line = `trap 'echo saved; exit 7' TERM; touch ${site.dir}/ready; while :; do sleep 0.1; done`;
    const job = await world.json(['run', '-d', '-t', '1h', '--sbatch=--signal=TERM@60', ...sh(line)]);
    await site.appears('ready');
    // What slurmctld does when the time comes.
    await site.admin(`scancel --batch --signal=TERM ${job.nativeId}`);
    expect(await world.json(['wait', job.id])).toMatchObject({ state: 'failed', reason: 'exit', exitCode: 7 });
    expect(world.output(job.id, 'sortie.log')).toContain('saved');
  });

  test('login gives corrected settings to the jobs whose folders they lead to', async ({ world, siteOn, expect }) => {
    const moved = join(world.root, 'ssh_config');
    copyFileSync(testbedEnv.TESTBED_SSH_CONFIG, moved);
    const site = siteOn('beta', { ssh_config: moved });
    const id = await world.submit([HELD, '--', 'true']);
    rmSync(moved);
    site.configure({ ssh_config: testbedEnv.TESTBED_SSH_CONFIG });
    expect((await world.json(['status', id])).stale).toBe(true);
    await world.json(['login']);
    expect(await world.json(['status', id])).toMatchObject({ stale: false, state: 'queued' });
  });
});
