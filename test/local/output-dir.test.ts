import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { pathsIn, treeOf } from '../support/tree.ts';
import { test } from '../support/world.ts';

const into = (folder, line) => ['--output-dir', folder, '--', 'sh', '-c', line];
const uploadOf = async (world, ...flags) =>
  (await world.json(['run', '--dry-run', ...flags, '--', 'true'])).upload.paths;

describe.concurrent('output_dir', () => {
  test('takes the results of a later wait, satisfies gc, and is never uploaded', async ({ world, expect }) => {
    world.write({ '.gitignore': 'a.out\n', 'a.out': 'built' });
    const id = await world.submit([
      '--upload-ignored',
      ...into('a/out', 'cp a.out copy; echo hi | tee .sortie-results'),
    ]);
    const dir = join(world.project, 'a/out');
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', outputDir: dir, collected: true });
    expect(treeOf(dir)).toEqual({
      '.sortie-results': `${id}\n`,
      '.sortie-results.2': 'hi\n',
      copy: 'built',
      'sortie.log': 'hi\n',
    });
    expect(existsSync(join(world.project, 'sortie-runs'))).toBe(false);
    expect((await world.json(['gc'])).removed).toMatchObject([{ id }]);
    expect((await world.sortie(['logs', id])).stdout).toBe('hi\n');
    expect(await uploadOf(world, '--upload-ignored')).toEqual(['.gitignore', 'a.out']);
  });

  test('must be new or empty, and not that of a job which goes on', async ({ world, expect }) => {
    world.write({ 'full/notes': 'mine' });
    symlinkSync('unmounted', join(world.project, 'disk'));
    const id = await world.submit(into('out', 'sleep 600'));
    for (const [folder, cause] of [
      ['full', 'it is not empty'],
      ['full/notes/x', 'notes is not a folder'],
      ['disk/x', 'disk is a link to nothing'],
      ['out', `those of ${id} will`],
    ]) {
      const { code, stderr } = await world.sortie(['run', ...into(folder, 'true')]);
      expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
    }
  });

  test('sets aside a file that the user has put there since', async ({ world, expect }) => {
    const id = await world.submit(into('out', 'echo job > a'));
    world.write({ 'out/a': 'mine', 'out/b': 'mine too' });
    expect((await world.sortie(['wait', id])).stderr).toContain('Your version is now a.edited');
    expect(treeOf(join(world.project, 'out'))).toMatchObject({ a: 'job\n', 'a.edited': 'mine', b: 'mine too' });
  });

  test("gives way to another job's results, for good", async ({ world, expect }) => {
    const dir = join(world.project, 'out');
    const first = await world.submit(into('out', 'echo first | tee a'));
    await world.reaches(first, 'succeeded');
    await world.sortie(['run', ...into('out', 'echo other | tee a')]);
    expect((await world.json(['gc', first])).kept).toHaveLength(1);
    expect((await world.sortie(['pull', first])).stderr).toContain("has another job's results");
    expect(treeOf(dir)).toMatchObject({ a: 'other\n', 'sortie.log': 'other\n' });
    expect([world.output(first, 'a'), world.output(first, 'sortie.log')]).toEqual(['first\n', 'first\n']);
    rmSync(dir, { recursive: true });
    expect((await world.json(['status', first])).outputDir).toBe(join(world.project, 'sortie-runs', first));
  });

  test('has a folder for each task of a sweep, also outside the project', async ({ world, expect }) => {
    const job = await world.json(['run', '--sweep', 'n=1,2', ...into('../out', 'echo {{n}} > n')]);
    expect(pathsIn(job.outputDir)).toEqual(['.sortie-results', '0/n', '0/sortie.log', '1/n', '1/sortie.log']);
    expect((await world.json(['status', `${job.id}.1`])).outputDir).toBe(join(world.root, 'out/1'));
  });

  test("takes the results of a race's winner", async ({ world, expect }) => {
    const table = (name) => ({ type: 'local', root: join(world.root, name) });
    world.configure({ clusters: { one: table('one'), two: table('two') } });
    const job = await world.json(['run', '--on', 'one,two', ...into('out', 'echo $SORTIE_CLUSTER > where')]);
    expect(treeOf(join(world.project, 'out'))).toMatchObject({
      '.sortie-results': `${job.id}\n`,
      where: `${job.cluster}\n`,
    });
  });
});
