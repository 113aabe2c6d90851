import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { logOf } from '../contract/jobs.ts';
import { age, daysAgo, purge } from '../support/purge.ts';
import { HELD, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

/** A build backend for pip that needs no index. It packs `src/`, as any other would. */
const BACKEND = `
import pathlib, zipfile
def build_wheel(folder, *_, **__):
    files = {str(path.relative_to("src")): path.read_text() for path in pathlib.Path("src").rglob("*.py")}
    files["app-1.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n"
    files["app-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["app-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in files)
    with zipfile.ZipFile(f"{folder}/app-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "app-1-py3-none-any.whl"
`;

const manifest = (name, more = '') => `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.9"\n${more}
[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n`;

const IMPORT = ['run', '--', 'python', '-c', 'import app'];

/** Ages the root of a job that Slurm holds, lets sortie look at it, purges the root, and lets the job go. */
async function releaseAfterWeeks(world, site, job) {
  age(site.path('root'));
  await until('a look at the queue', async () => {
    await world.json(['ls']);
    return statSync(site.path(`root/jobs/${job.id}/job.sh`)).mtimeMs > daysAgo(1).getTime();
  });
  purge(site.path('root'));
  await site.admin(`scontrol release ${job.nativeId}`);
}

describe.concurrent('a job runs its own Python code', () => {
  test('after a plain pip install of the project', async ({ world, siteOn, expect }) => {
    siteOn('alpha', { prepare: 'python3 -m venv .venv && .venv/bin/pip install -q --no-index -r requirements.txt' });
    world.write({
      'requirements.txt': '.\n',
      'pyproject.toml': '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
      'backend.py': BACKEND,
    });
    for (const word of ['first', 'second']) {
      world.write({ 'src/app/__init__.py': `print("${word}")` });
      expect(await world.sortie(IMPORT)).toMatchObject({ code: 0, stdout: `${word}\n` });
    }
  });

  test('from a member of a uv workspace, with no module that has been deleted', async ({ world, siteOn, expect }) => {
    siteOn('alpha', { prepare: 'uv sync --offline' });
    world.write({
      'pyproject.toml': '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
      'packages/app/sortie.toml': '',
      'packages/app/pyproject.toml': manifest(
        'app',
        'dependencies = ["core"]\n[tool.uv.sources]\ncore = { workspace = true }',
      ),
      'packages/app/src/app/__init__.py': 'import core',
      'packages/core/pyproject.toml': manifest('core'),
      'packages/core/src/core/__init__.py': 'print("first")',
      'packages/core/src/dropped.py': 'print("dropped")',
    });
    const line = 'python -c "import app"; PYTHONPATH=. python -c "import app, dropped" 2>/dev/null; true';
    const run = () => {
      world.commit();
      return world.sortie(['run', '--sync', 'git', ...sh(line)], { cwd: join(world.project, 'packages/app') });
    };
    expect(await run()).toMatchObject({ stdout: 'first\nfirst\ndropped\n' });
    world.write({ 'packages/core/src/core/__init__.py': 'print("second")' });
    rmSync(join(world.project, 'packages/core/src/dropped.py'));
    expect(await run()).toMatchObject({ stdout: 'second\nsecond\n', stderr: expect.not.stringContaining('Preparing') });
  });

  test("where the cluster's environment has an install of an old clone", async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha');
    await site.ssh(`set -e; cd ${site.dir}; mkdir -p old/src/app; echo 'print("old")' >old/src/app/__init__.py
      echo '${manifest('app')}' >old/pyproject.toml
      uv venv -q editable; uv pip install -q --offline -p editable -e ./old
      uv venv -q plain; uv pip install -q --offline -p plain ./old`);
    site.configure({ setup: `. ${site.dir}/editable/bin/activate` });
    world.write({ 'pyproject.toml': manifest('app'), 'src/app/__init__.py': 'print("new")' });
    const line = `python -c "import app"; ${site.dir}/plain/bin/python -c "import app"`;
    expect(await world.sortie(['run', ...sh(line)])).toMatchObject({ code: 0, stdout: 'new\nnew\n' });

    world.write({ 'pyproject.toml': manifest('another') });
    expect(await world.sortie(['run', ...sh(line)])).toMatchObject({ code: 0, stdout: 'old\nold\n' });
    await world.json(['gc']);
    expect(readdirSync(site.path('root/jobs'))).toEqual([]);
  });

  test('on a disk that does not show which files a build has read', async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha', { prepare: 'uv sync --offline' });
    site.shim('cp', 'case $1 in */probe) touch "$2" ;; *) exec "$real" "$@" ;; esac');
    world.write({ 'pyproject.toml': manifest('app') });
    const runWith = async (word, command) => {
      world.write({ 'src/app/__init__.py': `print("${word}")` });
      const { stdout, stderr } = await world.sortie(command);
      return [stdout, stderr.includes('Preparing')];
    };
    expect(await runWith('first', IMPORT)).toEqual(['first\n', true]);
    expect(await runWith('second', IMPORT)).toEqual(['second\n', false]);

    // This copy leaves no access time, as no read does on such a disk.
    site.configure({ prepare: 'cd src/app; dd if=__init__.py iflag=noatime of=../../tool' });
    const tool = ['run', ...sh('python3 "$SORTIE_PREPARED/tool"')];
    expect(await runWith('third', tool)).toEqual(['third\n', true]);
    expect(await runWith('fourth', tool)).toEqual(['fourth\n', true]);
  });

  test.for([
    ['snapshot', []],
    ['git', []],
    ['snapshot', ['--sweep', 'n=1,2']],
  ])('after weeks in the queue, under --sync %s %s', async ([sync, flags], { world, siteOn, expect }) => {
    const site = siteOn('alpha');
    site.configure({ prepare: `test ! -e ${site.dir}/offline; echo built >tool` });
    world.write({ code: 'code\n' });
    world.commit();
    const line = `cat code $SORTIE_PREPARED/tool >seen; echo $TOKEN >>seen; ${sync === 'git' ? 'git show' : flags.length ? ': {{n}}' : ''}`;
    const job = await world.json(['run', '-d', HELD, '--sync', sync, '-e', 'TOKEN', ...flags, ...sh(line)], {
      env: { TOKEN: 't' },
    });
    site.write('offline');
    await releaseAfterWeeks(world, site, job);
    expect(await world.json(['wait', job.id])).toMatchObject({ state: 'succeeded' });
    expect(world.output(job.id, flags.length ? '1/seen' : 'seen')).toBe('code\nbuilt\nt\n');
  });

  test.for(['snapshot', 'git'])(
    'after weeks in the queue between two attempts, under --sync %s',
    async (sync, { world, siteOn, expect }) => {
      const site = siteOn('alpha');
      world.write({ 'src/code': 'code\n' });
      world.commit();
      const line = '[ $SORTIE_ATTEMPT = 2 ] || { scontrol hold $SLURM_JOB_ID; exit 1; }; cat src/code >seen';
      const job = await world.json(['run', '-d', '--sync', sync, '--retries', '1', ...sh(line)]);
      await until('the second wait', async () => {
        const { state, attempt } = await world.json(['status', job.id]);
        return state === 'queued' && attempt === 2;
      });
      await until('the end of the first attempt', async () => {
        return (await site.ssh(`squeue -h -j ${job.nativeId} -o %T`)).trim() === 'PENDING';
      });
      await releaseAfterWeeks(world, site, job);
      expect(await world.json(['wait', job.id])).toMatchObject({ state: 'succeeded', attempt: 2 });
      expect([world.outputs(job.id), world.output(job.id, 'seen')]).toEqual([['seen'], 'code\n']);
    },
  );

  test('in an environment that was purged while it queued, or not at all', async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha');
    site.configure({ prepare: `test ! -e ${site.dir}/offline; uv sync --offline` });
    world.write({ 'pyproject.toml': manifest('app'), 'src/app/__init__.py': 'import sys; print(sys.prefix)' });
    const submit = () => world.json(['run', '-d', HELD, ...IMPORT.slice(1)]);
    const purgeAndRelease = async (job) => {
      age(site.path('root/envs'));
      purge(site.path('root'));
      await site.admin(`scontrol release ${job.nativeId}`);
      return (await world.sortie(['wait', job.id])).code;
    };
    const [mended, stuck] = [await submit(), await submit()];
    expect(await purgeAndRelease(mended)).toBe(0);
    expect(await logOf(world, mended.id)).toMatch(/is damaged.*\/copy\/\.venv\n$/s);

    site.write('offline');
    expect(await purgeAndRelease(stuck)).toBe(125);
    expect(world.output(stuck.id, 'sortie.log')).toMatch(/could not build the environment.*\n$/);
  });
});
