import { join } from 'node:path';
import { treeOf } from '../support/tree.ts';
import { sh } from './jobs.ts';

const MANY = 'mkdir -p logs/deep ckpt; for f in a.json b.txt logs/1.txt logs/deep/2.txt ckpt/3.pt; do echo >$f; done';

export function outputs(it) {
  it('brings home what a failed job made or changed, and nothing else', async ({ world, expect }) => {
    world.write({ untouched: 'u', edited: 'old', moved: 'm', deleted: 'd', 'src/read.py': 'r' });
    const job = await world.json([
      'run',
      ...sh(`touch -r edited stamp; printf new >edited; touch -r stamp edited; rm stamp deleted; mv moved renamed
        cat src/read.py; mkdir -p a/b .venv src/__pycache__ .cache myenv/lib; printf deep >a/b/c; : >empty
        touch .venv/x src/__pycache__/x.pyc .cache/x myenv/pyvenv.cfg myenv/lib/x; exit 1`),
    ]);
    expect(job.exitCode).toBe(1);
    expect(treeOf(job.outputDir)).toEqual({
      'a/b/c': 'deep',
      edited: 'new',
      empty: '',
      renamed: 'm',
      'sortie.log': 'r',
    });
  });

  it('brings home only what --outputs names', async ({ world, expect }) => {
    world.write({ 'input.json': '' });
    const globs = ['*.json', 'logs/**/*.txt', 'ckpt', 'absent/*', '!logs/1.txt'];
    const { id } = await world.json(['run', ...globs.flatMap((glob) => ['--outputs', glob]), ...sh(MANY)]);
    expect(world.outputs(id)).toEqual(['a.json', 'ckpt/3.pt', 'input.json', 'logs/deep/2.txt']);
  });

  it('says so when --outputs names nothing', async ({ world, expect }) => {
    const run = await world.sortie(['run', '--outputs', '*.jsn', ...sh(MANY)]);
    expect(run).toMatchObject({ code: 0, stderr: expect.stringMatching(/No file of .* matches \*\.jsn/) });
  });

  it('takes a lone ! glob away from the usual outputs, in a subfolder too', async ({ world, expect }) => {
    world.write({ 'sortie.toml': '', 'sub/input': '' });
    const { id } = await world.json(['run', '--outputs', '!logs', ...sh(MANY)], { cwd: join(world.project, 'sub') });
    expect(world.outputs(id)).toEqual(['sub/a.json', 'sub/b.txt', 'sub/ckpt/3.pt']);
  });

  it('F8: keeps awkward outputs inside the destination, and says what it did with each', async ({ world, expect }) => {
    const line = `echo log; echo mine >sortie.log; ln -s /etc absolute; ln -s ../.. climbs; mkfifo fifo 2>/dev/null
      echo same >one; ln one two 2>/dev/null || cp one two; ln -s one inside`;
    const { code, stdout, stderr } = await world.sortie(['run', '--json', ...sh(line)]);
    expect(code).toBe(0);
    expect(treeOf(JSON.parse(stdout).outputDir)).toEqual({
      inside: '-> one',
      one: 'same\n',
      two: 'same\n',
      'sortie.log': 'log\n',
      'sortie.log.2': 'mine\n',
    });
    for (const note of [/sortie.log is here as sortie.log.2/, /absolute .* to \/etc/, /climbs .* to \.\.\/\.\./])
      expect(stderr).toMatch(note);
    expect(await world.json(['pull'])).toMatchObject({ files: [], left: [] });
    expect((await world.json(['gc'])).removed).toHaveLength(1);
  });

  it('never uploads or commits sortie-runs', async ({ world, expect }) => {
    world.write({ code: '' });
    const commit = world.commit();
    expect((await world.json(['run', '--', 'touch', 'made'])).gitCommit).toBe(commit);
    expect(world.git('status', '--porcelain')).toBe('');
    expect((await world.sortie(['run', '--', 'ls', '-A'])).stdout).toBe('code\n');
  });
}
