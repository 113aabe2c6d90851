import { describe, expect, test } from 'vitest';
import { pathsIn } from '../../support/tree.ts';
import { Project } from './project.ts';

describe.each(['in git', 'outside git'])('%s', (place) => {
  const create = (files: Record<string, string>) =>
    place === 'in git' ? new Project(files).init() : new Project(files);
  const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

  test("with the ignored files, sortie's own rules still hold", async () => {
    const project = create({
      '.gitignore': 'a.out\nbuild/\n.env\n',
      '.sortieignore': 'build/*.o\n',
      'lib/.gitignore': '*\n',
      ...empty('a.out', 'build/x', 'build/x.o', 'lib/y', '.env', 'build/.env', 'lib/z/.git', 'sortie-runs/j/log'),
    });
    expect(await project.chosen({ withIgnored: true })).toEqual([
      '.gitignore',
      '.sortieignore',
      'a.out',
      'build/x',
      'lib/.gitignore',
      'lib/y',
    ]);
  });

  test('no pack of a plain snapshot holds the ignored files of an earlier one', async () => {
    const project = create({ '.gitignore': 'key\n', key: 'private', code: 'x'.repeat(100_000) });
    const whole = await project.take({ withIgnored: true });
    const plain = await project.take();
    for (const pack of plain.packs) expect(pathsIn(project.unpack({ ...plain, packs: [pack] }))).not.toContain('key');
    expect(pathsIn(project.unpack(whole))).toContain('key');
    expect(await project.take({ withIgnored: true })).toEqual(whole);
  });

  test.each([false, true])('a folder that is marked as results stays home (ignored files: %s)', async (withIgnored) => {
    const project = create({
      '.gitignore': '.sortie-*\nold/\n',
      '.sortieignore': '!/old/\n!/a/out/deep/x\n',
      ...empty('a/in', 'a/out/.sortie-results', 'a/out/deep/x', 'old/.sortie-results', 'old/x'),
    });
    expect(await project.chosen({ withIgnored })).toEqual(['.gitignore', '.sortieignore', 'a/in']);
    expect(await project.chosen({ withIgnored, folder: project.path('a/out') })).toContain('deep/x');
  });
});
