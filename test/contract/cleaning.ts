import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { treeOf } from '../support/tree.ts';
import { sh } from './jobs.ts';

const ids = (jobs) => jobs.map(({ id }) => id).sort();

export function cleaning(it) {
  it('removes only jobs that are over and home, unless forced', async ({ world, expect }) => {
    world.write({ input: 'still here' });
    const [running, away, unread, home] = await Promise.all(
      ['sleep 600', 'echo >result', 'echo words', 'echo log; echo >result'].map((line) => world.submit(sh(line))),
    );
    await world.json(['wait', home]);
    await world.reaches(away, 'succeeded');
    await world.reaches(unread, 'succeeded');

    const planned = await world.json(['gc', '--dry-run']);
    const done = await world.json(['gc']);
    for (const { removed, kept, failed } of [planned, done]) {
      expect([ids(removed), ids(kept), failed]).toEqual([[home], [running, away, unread].sort(), []]);
    }
    expect(await world.sortie(['logs', home])).toMatchObject({ code: 0, stdout: 'log\n' });
    expect(await world.json(['wait', home])).toMatchObject({ state: 'succeeded', remoteDir: null });
    expect((await world.json(['pull', away])).files).toEqual(['result']);

    const forced = await world.json(['gc', '--force']);
    expect([ids(forced.removed), ids(forced.kept)]).toEqual([[away, unread].sort(), [running]]);
    expect(await world.sortie(['logs', unread])).toMatchObject({ code: 2, stderr: expect.stringContaining('removed') });
  });

  it('keeps a job whose copy at home has changed, and does not overwrite that copy', async ({
    world,
    expect,
    configure,
  }) => {
    // A cluster that lets go of a job as soon as all is home must still have this one.
    configure({ max_pull: '1K' });
    const { id, outputDir } = await world.json(['run', ...sh('echo whole >result; seq 1000 >large')]);
    writeFileSync(join(outputDir, 'result'), 'cut');
    await world.json(['pull', id]);
    expect(world.output(id, 'result')).toBe('cut');
    expect((await world.json(['gc'])).kept).toMatchObject([{ id, why: expect.stringContaining('Remove it and pull') }]);
    rmSync(join(outputDir, 'result'));
    await world.json(['pull', id]);
    expect(world.output(id, 'result')).toBe('whole\n');
    expect(ids((await world.json(['gc'])).removed)).toEqual([id]);
  });

  it('loses nothing of a detached job to a gc that comes before any pull', async ({ world, expect }) => {
    const id = await world.submit(sh('echo log; echo 1 >result'));
    await world.reaches(id, 'succeeded');
    await world.json(['gc']);
    await world.json(['wait', id]);
    expect([world.output(id, 'result'), world.output(id, 'sortie.log')]).toEqual(['1\n', 'log\n']);
  });

  it('answers for a silent job after gc, and takes a new one', async ({ world, expect }) => {
    world.write({ input: 'sent again' });
    const id = await world.submit(['--', 'true']);
    await world.reaches(id, 'succeeded');
    expect(ids((await world.json(['gc'])).removed)).toEqual([id]);
    expect(await world.sortie(['logs', id])).toMatchObject({ code: 0, stdout: '' });
    expect(await world.sortie(['run', '--', 'cat', 'input'])).toMatchObject({ code: 0, stdout: 'sent again' });
  });

  it(
    'follows no link, and never removes a workdir',
    async ({ world, expect, target, configure }) => {
      const { path, clientPath } = target.lastingFolder(world);
      const inWorkdir = await world.json(['run', '--workdir', path, ...sh('echo kept >precious')]);
      configure({ links: { data: path } });
      const linked = await world.json(['run', ...sh(`mkdir own; ln -s '${path}' own/link; chmod 500 own`)]);
      expect(ids((await world.json(['gc', '--force'])).removed)).toEqual(ids([inWorkdir, linked]));
      expect(treeOf(clientPath)).toEqual({ precious: 'kept\n' });
    },
    ['lastingFolder'],
  );
}
