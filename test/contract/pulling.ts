import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shortHash } from '../../src/model/id.ts';
import { pathsIn } from '../support/tree.ts';
import { GATE, openGate, sh } from './jobs.ts';

const LINES = 500_000;

export function pulling(it) {
  it('leaves outputs past max_pull until they are pulled', async ({ world, expect, configure }) => {
    configure({ max_pull: '1K' });
    const run = await world.sortie(['run', '--json', ...sh('echo >small; seq 1000 >a.pt; seq 2000 >b.bin')]);
    const { id, outputDir } = JSON.parse(run.stdout);
    expect(run.stderr).toMatch(new RegExp(`2 large files.*sortie pull ${id}`));
    expect(world.outputs(id)).toEqual(['small']);

    expect(await world.json(['pull', '*.pt'])).toMatchObject({ files: ['a.pt'], left: [] });
    expect(await world.sortie(['pull', id, '*.none'])).toMatchObject({ code: 2, stdout: '' });
    rmSync(join(outputDir, 'small'));
    expect(await world.json(['pull', id])).toMatchObject({ files: ['small', 'b.bin'], alreadyHome: 1 });
  });

  it(
    'pulls while the job runs, and later gets the newer version',
    async ({ world, expect, target }) => {
      const id = await world.submit(sh(`echo 1 >step; echo >fixed; echo saved; ${GATE}; echo 2 >step; echo end`));
      await world.prints(id, 'saved');
      await world.json(['pull', id]);
      expect([world.output(id, 'step'), world.output(id, 'sortie.log')]).toEqual(['1\n', 'saved\n']);
      await openGate(world, target, id);
      await world.reaches(id, 'succeeded');
      const { files, left, alreadyHome } = await world.json(['pull', id]);
      if (!target.fetchesInBackground) expect([files, alreadyHome]).toEqual([['step'], 1]);
      expect([files.filter((path) => path !== 'step'), left]).toEqual([[], []]);
      expect([world.output(id, 'step'), world.output(id, 'sortie.log')]).toEqual(['2\n', 'saved\nend\n']);
    },
    ['inJob'],
  );

  it('F8: resumes a broken download, and starts a damaged one afresh', async ({ world, expect, configure }) => {
    configure({ max_pull: '1K' });
    const { id } = await world.json(['run', ...sh(`seq ${LINES} >cut; cp cut damaged; cp cut longer`)]);
    const whole = Array.from({ length: LINES }, (_, index) => `${index + 1}\n`).join('');
    const partials = join(world.project, 'sortie-runs', '.partial', id);
    mkdirSync(partials, { recursive: true });
    const parts = { cut: whole.slice(0, 1_000_001), damaged: 'not the start', longer: `${whole}more` };
    for (const [name, part] of Object.entries(parts)) writeFileSync(join(partials, shortHash(name)), part);

    expect((await world.json(['pull', id])).left).toEqual([]);
    for (const name of Object.keys(parts)) expect(world.output(id, name) === whole, name).toBe(true);
    expect(pathsIn(partials)).toEqual([]);
    expect(existsSync(partials)).toBe(false);
  });
}
