import { execFileSync } from 'node:child_process';
import { describe } from 'vitest';
import { logOf } from '../contract/jobs.ts';
import { slurmTarget } from '../support/slurm-target.ts';
import { testbedEnv } from '../support/testbed.ts';
import { test } from '../support/world.ts';

const MAKE_WHEEL = `
import sys, zipfile
version = sys.argv[1]
info = f"dep-{version}.dist-info"
files = {
    "dep.py": f"VERSION = '{version}'",
    f"{info}/METADATA": f"Metadata-Version: 2.1\\nName: dep\\nVersion: {version}\\n",
    f"{info}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
}
files[f"{info}/RECORD"] = "".join(f"{name},,\\n" for name in [*files, f"{info}/RECORD"])
with zipfile.ZipFile(f"wheels/dep-{version}-py3-none-any.whl", "w") as wheel:
    for name, text in files.items():
        wheel.writestr(name, text)
`;

/** Writes a uv project that needs this version of a package in `wheels/`, and locks it. */
function pin(world, version) {
  world.write({
    'wheels/.keep': '',
    'pyproject.toml': `
      [project]
      name = "app"
      version = "0.1.0"
      requires-python = ">=3.9"
      dependencies = ["dep==${version}"]
      scripts = { train = "app:main" }
      [build-system]
      requires = ["uv_build"]
      build-backend = "uv_build"
      [tool.uv]
      no-index = true
      find-links = ["wheels"]`,
  });
  const options = { cwd: world.project, env: { ...world.env, PATH: testbedEnv.PATH }, stdio: 'pipe' };
  execFileSync('python3', ['-c', MAKE_WHEEL, version], options);
  execFileSync('uv', ['lock', '--offline', '--no-cache'], options);
}

function edit(world, word) {
  world.write({ 'src/app/__init__.py': `import dep\ndef main():\n    print("${word}", dep.VERSION)\n` });
}

const builds = ({ stderr }) => /Installed \d+ packages?/.test(stderr);

describe.concurrent.each(['alpha', 'beta'])('Python on %s', (host) => {
  const target = slurmTarget(host);
  const setUp = (world, prepare = 'uv sync --locked --offline') => {
    world.use(host, { ...target.cluster(world), prepare });
    edit(world, 'first');
    pin(world, '1.0');
  };

  test('each job imports its own code, in the environment of its own lockfile', async ({ world, expect }) => {
    setUp(world);
    const held = await world.json(['run', '-d', ...target.hold.flags, '--', 'train']);

    edit(world, 'second');
    const line = 'train; python -c "import app; app.main()"; uv run --offline train; .venv/bin/train';
    const reused = await world.sortie(['run', '--', 'sh', '-c', line]);
    expect(reused).toMatchObject({ code: 0, stdout: 'second 1.0\n'.repeat(4) });
    expect(reused.stderr).not.toContain('Preparing');
    expect(world.outputs((await world.json(['status'])).id)).toEqual([]);

    pin(world, '2.0');
    const rebuilt = await world.sortie(['run', '--', 'train']);
    expect([rebuilt.stdout, builds(rebuilt)]).toEqual(['second 2.0\n', true]);

    await world.json(['gc']);
    await target.hold.release(held);
    expect(await logOf(world, held.id)).toBe('first 1.0\n');
  });

  test('submissions at the same time build once', async ({ world, expect }) => {
    setUp(world);
    const runs = await Promise.all([1, 2, 3].map(() => world.sortie(['run', '--', 'train'])));
    expect(runs).toMatchObject(Array(3).fill({ code: 0, stdout: 'first 1.0\n' }));
    expect(runs.filter(builds)).toHaveLength(1);
  });

  test('a failed prepare submits nothing, and is tried afresh', async ({ world, expect }) => {
    setUp(world, 'cat needed; uv sync --locked --offline');
    const failed = await world.sortie(['run', '--', 'train']);
    expect(failed).toMatchObject({
      code: 125,
      stdout: '',
      stderr: expect.stringMatching(/needed: No such.*prepare failed/s),
    });
    expect(await world.json(['ls'])).toMatchObject([{ state: 'failed', nativeId: null }]);
    world.write({ needed: '' });
    expect(await world.sortie(['run', '--', 'train'])).toMatchObject({ code: 0, stdout: 'first 1.0\n' });
  });
});
