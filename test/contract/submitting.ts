import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { treeOf } from '../support/tree.ts';
import { logOf, sh, submitPaused } from './jobs.ts';

const SHOW_FILES = 'find . -type f | sort | while read -r f; do echo "$f=$(cat "$f")"; done';
const SECRET = 'hunter2-c4f1e9';

export function submitting(it) {
  it(
    'F7: runs each submission as it was, whatever changes later',
    async ({ world, expect, target }) => {
      world.write({ kept: 'k', edited: 'one', deleted: 'd', 'was-folder/x': 'x', 'was-file': 'f' });
      const first = await submitPaused(world, target, [], SHOW_FILES);
      for (const path of ['deleted', 'was-folder', 'was-file']) rmSync(join(world.project, path), { recursive: true });
      world.write({ edited: 'two', added: 'a', 'was-folder': 'now a file', 'was-file/y': 'y' });
      const second = await world.sortie(['run', ...sh(SHOW_FILES)]);
      expect(second.stdout).toBe('./added=a\n./edited=two\n./kept=k\n./was-file/y=y\n./was-folder=now a file\n');

      await world.json(['gc']);
      await first.resume();
      expect(await logOf(world, first.id)).toBe(
        './deleted=d\n./edited=one\n./kept=k\n./was-file=f\n./was-folder/x=x\n',
      );
    },
    ['inJob'],
  );

  it("keeps one job's edits from the next job, and from the project", async ({ world, expect }) => {
    world.write({ input: 'clean\n' });
    const args = ['run', ...sh('cat input; echo dirty >>input')];
    expect([(await world.sortie(args)).stdout, (await world.sortie(args)).stdout]).toEqual(['clean\n', 'clean\n']);
    expect(treeOf(world.project).input).toBe('clean\n');
  });

  it('submits one job for each --key, also from several processes at once', async ({ world, expect }) => {
    const ids = await Promise.all([1, 2, 3].map(() => world.submit(['--key', 'k', ...sh('echo first; exit 3')])));
    expect(new Set(ids).size).toBe(1);
    expect(await world.sortie(['run', '--key', 'k', ...sh('echo first; exit 3')])).toMatchObject({
      code: 3,
      stdout: 'first\n',
    });
    expect(await world.sortie(['run', '--key', 'k', '--', 'echo', 'again'])).toMatchObject({ code: 2, stdout: '' });
    const other = await world.json(['run', '--key', 'other', '--', 'true']);
    expect((await world.json(['ls'])).map(({ id }) => id)).toEqual([ids[0], other.id]);
  });

  it('changes nothing and shows no secret in a dry run', async ({ world, expect }) => {
    world.write({ 'train.sh': '', 'keys.env': `TOKEN=${SECRET}` });
    const before = treeOf(world.root);
    const args = ['--dry-run', '--key', 'k', '--env-file', 'keys.env', '-e', 'OPEN=shown', '--', 'sh', 'train.sh'];
    const text = await world.sortie(['run', ...args]);
    const json = await world.json(['run', ...args]);
    expect(text.code).toBe(0);
    expect(text.stdout).toContain('shown');
    expect(json.upload.paths).toEqual(['train.sh']);
    expect(JSON.stringify([text, json])).not.toContain(SECRET);
    expect(treeOf(world.root)).toEqual(before);
    expect(existsSync(world.home)).toBe(false);
  });

  it('gives --env-file values to the job, and to nobody else', async ({ world, expect }) => {
    world.write({ 'keys.env': `TOKEN="${SECRET} '$x'\\n2"\nUID=${SECRET}`, '.env': 'OTHER=1' });
    const line = 'printf %s "$TOKEN" | tr a-z A-Z; ls -A';
    const run = await world.sortie(['run', '--json', '--env-file', 'keys.env', ...sh(line)]);
    const { id } = JSON.parse(run.stdout);
    expect(world.output(id, 'sortie.log')).toBe(`${SECRET.toUpperCase()} '$X'\n2`);
    const told = [run, await world.sortie(['status', id]), await world.json(['ls']), treeOf(world.home)];
    expect(JSON.stringify(told)).not.toContain(SECRET);
  });

  it('uploads ahead of time, and then only what changed', async ({ world, expect, target }) => {
    world.write({ large: Array.from({ length: 20_000 }, (_, index) => index).join(), small: 'one' });
    const sync = async () => (await world.json(['sync', target.name]))[0];
    const first = await sync();
    expect(first).toMatchObject({ ok: true, files: 2 });
    expect((await sync()).sentBytes).toBe(0);
    world.write({ small: 'two' });
    const { sentBytes } = await sync();
    expect(sentBytes).toBeGreaterThan(0);
    expect(sentBytes).toBeLessThan(first.sentBytes / 5);
    expect((await world.sortie(['run', '--', 'cat', 'small'])).stdout).toBe('two');
  });

  it(
    'runs in a workdir, uploads nothing, and pulls only --outputs',
    async ({ world, expect, target }) => {
      const { path, clientPath } = target.lastingFolder(world);
      world.write({ unsent: '' });
      const plain = await world.json(['run', '--sync', 'none', '--workdir', path, ...sh('ls; echo 1 >one')]);
      expect(treeOf(plain.outputDir)).toEqual({ 'sortie.log': '' });
      const named = await world.json(['run', '--workdir', path, '--outputs', 'tw*', ...sh('ls; echo 2 >two')]);
      expect(treeOf(named.outputDir)).toEqual({ 'sortie.log': 'one\n', two: '2\n' });
      expect(treeOf(clientPath)).toEqual({ one: '1\n', two: '2\n' });

      const missing = await world.sortie(['run', '--workdir', `${path}/absent`, '--', 'true']);
      expect(missing).toMatchObject({ code: 125, stderr: expect.stringContaining(`${path}/absent`) });
    },
    ['lastingFolder'],
  );
}
