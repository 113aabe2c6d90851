import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { killKeeper } from '../support/keeper.ts';
import { ends, HELD, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

describe.concurrent('a chain on Slurm', () => {
  test('does not run on the word of a scheduler that has no exit record behind it', async ({
    world,
    siteOn,
    expect,
  }) => {
    const site = siteOn('alpha', { disk_lag: '1s' });
    const first = await world.submit(sh(`echo half >model; touch ${site.dir}/written; ${site.gate()}`));
    const heir = await world.json(['run', '-d', HELD, '--from', first, ...sh(`touch ${site.dir}/ran`)]);
    await site.appears('written');
    const { nativeId } = await world.json(['status', first]);
    expect(await site.field(heir, 'Dependency')).toContain(`afterok:${nativeId}`);
    // As when Slurm has forgotten the first job.
    await site.admin(`scontrol update JobId=${heir.nativeId} Dependency=`);
    await site.admin(`scancel --signal=KILL --full ${nativeId}`);
    await site.drained(first);
    await site.admin(`scontrol release ${heir.nativeId}`);
    await site.drained(heir.id);
    expect(site.lines(`root/jobs/${heir.id}/exit`)[0]).toMatch(/^1 125 dependency /);
    expect(await ends(world, heir.id)).toMatchObject({ state: 'failed', reason: 'dependency', exitCode: 125 });
  });

  test('is released by every task of a sweep, which gc keeps until then', async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha');
    const sweep = await world.submit(['--sweep', 'n=1,2', ...sh(`${site.gate()}; echo {{n}}`)]);
    const heir = await world.json(['run', '-d', HELD, '--after', sweep, '--', 'true']);
    site.write('go');
    await world.json(['wait', sweep]);
    expect((await world.json(['gc', '--force', sweep])).kept).toMatchObject([
      { why: expect.stringContaining(heir.id) },
    ]);
    await site.admin(`scontrol release ${heir.nativeId}`);
    expect(await ends(world, heir.id)).toMatchObject({ state: 'succeeded' });
  });

  test("sends a held job whatever else a later command has, but not through another project's ssh", async ({
    world,
    siteOn,
    expect,
  }) => {
    siteOn('alpha');
    const first = await world.submit(['--on', 'local', ...sh(`until [ -e ${world.root}/go ]; do sleep 0.2; done`)]);
    const id = await world.submit(['--after', first, '--', 'true'], { env: { UNRELATED: 'one' } });
    await killKeeper(world, id);
    writeFileSync(join(world.root, 'go'), '');
    const bin = join(world.root, 'bin');
    mkdirSync(bin);
    const env = { PATH: `${bin}:${world.env.PATH}` };
    writeFileSync(join(bin, 'ssh'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await until('the reason', async () => /has PATH/.test((await world.json(['status', id], { env })).detail));
    rmSync(join(bin, 'ssh'));
    expect(await world.json(['wait', id], { env })).toMatchObject({ state: 'succeeded' });
  });
});
