import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { GATE, sh } from '../contract/jobs.ts';
import { age, purge } from '../support/purge.ts';
import { test } from '../support/world.ts';

/** Gives what the job printed, and whether its environment was built for it. */
async function run(world, line, flags = [], options = {}) {
  const { stdout, stderr, code } = await world.sortie(['run', ...flags, ...sh(line)], options);
  return code === 0 ? [stdout.trim(), stderr.includes('Preparing') ? 'built' : 'reused'] : [stdout, stderr];
}

const TOOL = 'cat "$SORTIE_PREPARED/tool"';

describe.concurrent('a prepared environment', () => {
  test('is built again when a source that it was made from changes, or one is added', async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'cat src/*.c >tool', files: ['lock'] } });
    world.write({ lock: '', 'src/a.c': 'one' });
    expect(await run(world, TOOL)).toEqual(['one', 'built']);
    expect(await run(world, TOOL)).toEqual(['one', 'reused']);
    world.write({ 'src/a.c': 'two' });
    expect(await run(world, TOOL)).toEqual(['two', 'built']);
    world.write({ 'src/b.c': 'three' });
    expect(await run(world, TOOL)).toEqual(['twothree', 'built']);
  });

  test('holds no old copy of a source, whether it linked to that or never used it', async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'cd lib && ln -s lib/linked ../tool', files: ['lock'] } });
    world.write({ lock: '', 'lib/linked': 'one', 'train.sh': 'old' });
    await run(world, TOOL);
    world.write({ 'lib/linked': 'two' });
    expect(await run(world, TOOL)).toEqual(['two', 'built']);
    world.write({ 'train.sh': 'new' });
    expect((await run(world, 'cat "$SORTIE_PREPARED/train.sh" 2>/dev/null; true'))[0]).not.toBe('old');
  });

  test('belongs to one project, and to the variables that it was built with', async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'echo "$FLAVOUR" >tool', files: ['lock'] } });
    world.write({ lock: '', '../other/lock': '' });
    expect(await run(world, TOOL, ['-e', 'FLAVOUR=cpu'])).toEqual(['cpu', 'built']);
    expect(await run(world, TOOL, ['-e', 'FLAVOUR=gpu'])).toEqual(['gpu', 'built']);
    const cwd = join(world.root, 'other');
    expect(await run(world, TOOL, ['-e', 'FLAVOUR=gpu'], { cwd })).toEqual(['gpu', 'built']);
  });

  test('is built again beside a damaged one, which a running job keeps', async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'echo tool >tool; echo data >data', files: ['lock'] } });
    world.write({ lock: '' });
    const running = await world.json(['run', '-d', ...sh(`echo "$SORTIE_PREPARED"; ${GATE}; ${TOOL}`)]);
    await world.prints(running.id, '/copy');
    const first = (await world.sortie(['logs', running.id])).stdout.trim();
    rmSync(join(first, 'data'));
    const [second, how] = await run(world, 'echo "$SORTIE_PREPARED"');
    expect([readFileSync(join(second, 'data'), 'utf8'), how]).toEqual(['data\n', 'built']);
    writeFileSync(join(second, 'tool'), '');
    expect(await run(world, TOOL)).toEqual(['tool', 'built']);

    writeFileSync(join(running.remoteDir, 'work/gate'), '');
    await world.json(['wait', running.id]);
    expect(world.output(running.id, 'sortie.log')).toBe(`${first}\ntool\n`);
  });

  test('is built again when its interpreter changes', async ({ world, expect }) => {
    const python = join(world.root, 'python');
    world.use('local', { prepare: `mkdir -p .venv/bin; ln -s ${python} .venv/bin/python` });
    for (const version of ['3.11', '3.12']) {
      writeFileSync(python, `#!/bin/sh\necho ${version}\n`, { mode: 0o755 });
      expect(await run(world, 'python')).toEqual([version, 'built']);
    }
  });

  test('is removed by gc once a newer build has replaced it and its jobs have gone', async ({ world, expect }) => {
    const root = join(world.root, 'root');
    world.use('local', { root, prepare: { run: 'cp code tool', files: ['lock'] } });
    world.write({ lock: '', code: 'one' });
    const [first] = await run(world, 'echo "$SORTIE_PREPARED"');
    age(join(root, 'envs'));
    world.write({ code: 'two' });
    const [second] = await run(world, 'echo "$SORTIE_PREPARED"');
    await world.json(['gc']);
    expect([first, second].map((folder) => existsSync(folder))).toEqual([false, true]);
  });

  test('is kept from a purge by the jobs that use it', async ({ world, expect }) => {
    const root = join(world.root, 'root');
    world.use('local', { root, prepare: { run: 'echo tool >tool', files: ['lock'] } });
    world.write({ lock: '' });
    await run(world, TOOL);
    age(root);
    const [prepared] = await run(world, 'echo "$SORTIE_PREPARED"');
    purge(root);
    expect(existsSync(join(prepared, 'tool'))).toBe(true);
    expect(await run(world, TOOL)).toEqual(['tool', 'reused']);
  });

  test('serves every task of a sweep', async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'echo tool >tool', files: ['lock'] } });
    world.write({ lock: '' });
    const { code } = await world.sortie(['run', '--sweep', 'n=1,2', ...sh(`${TOOL} >out{{n}}`)]);
    expect(code).toBe(0);
  });

  test.for([
    ['mkdir app && git archive HEAD | tar -x -C app && cp app/code tool', ['two', 'built']],
    ['mkdir -p .venv/lib/site-packages && cat lock >.venv/tool', ['lock', 'reused']],
  ] as const)('follows the commit only if it read through git: %s', async ([line, second], { world, expect }) => {
    world.use('local', { sync: 'git', prepare: { run: line, files: ['lock'] } });
    const show = 'cat "$SORTIE_PREPARED/tool" "$SORTIE_PREPARED/.venv/tool" 2>/dev/null; true';
    world.write({ lock: 'lock', code: 'one' });
    world.commit();
    await run(world, show);
    world.write({ code: 'two' });
    world.commit();
    expect(await run(world, show)).toEqual(second);
  });

  test('gets a variable that is passed on, and is built again for another value', async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'env | grep -e ^PIP_INDEX_U -e ^SEE >tool', files: ['lock'] } });
    world.write({ lock: '' });
    const runWith = (PIP_INDEX_URL, seed) =>
      run(world, TOOL, ['-e', 'PIP_INDEX_URL', '-e', `SEED=${seed}`], { env: { PIP_INDEX_URL } });
    expect(await runWith('a', 1)).toEqual(['PIP_INDEX_URL=a', 'built']);
    expect(await runWith('a', 2)).toEqual(['PIP_INDEX_URL=a', 'reused']);
    expect(await runWith('b', 2)).toEqual(['PIP_INDEX_URL=b', 'built']);
    const again = await world.sortie(['rerun'], { env: { PIP_INDEX_URL: 'c' } });
    expect(again.stderr).toContain('Preparing');
  });

  test('gets a typed variable that replaces a configured one', async ({ world, expect }) => {
    world.use('local', { env: { FLAVOUR: 'cpu' }, prepare: { run: 'env | grep ^FLAV >tool', files: ['lock'] } });
    world.write({ lock: '' });
    expect(await run(world, TOOL, ['-e', 'FLAVOUR=gpu'])).toEqual(['FLAVOUR=gpu', 'built']);
  });

  test("finds the programs on sortie's own PATH", async ({ world, expect }) => {
    world.use('local', { prepare: { run: 'echo "$PATH" | cut -d : -f 1 >tool', files: ['lock'] } });
    world.write({ lock: '' });
    const env = { PATH: `/mine:${process.env.PATH}` };
    expect(await run(world, TOOL, [], { env })).toEqual(['/mine', 'built']);
  });
});
