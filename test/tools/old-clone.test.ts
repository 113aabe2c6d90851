import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { test } from '../support/world.ts';

test('a command that replaces PYTHONPATH is refused only where an old clone would run', async ({ world, expect }) => {
  const venv = join(world.root, 'venv');
  execFileSync('python3', ['-m', 'venv', '--without-pip', venv]);
  const site = execFileSync(`${venv}/bin/python`, ['-c', 'import site; print(site.getsitepackages()[0])']).toString();
  const manifest = '[project]\nname = "app"\n';
  world.use('local', { setup: `. ${venv}/bin/activate` });
  world.write({ 'pyproject.toml': manifest, 'src/app/__init__.py': 'print("new")' });
  world.write({ '../old/pyproject.toml': manifest, '../old/src/app/__init__.py': 'print("old")' });
  const run = (path, code = 'import app') => world.sortie(['run', ...sh(`PYTHONPATH=${path} python -c '${code}'`)]);
  expect(await run('.', 'pass')).toMatchObject({ code: 0 });

  writeFileSync(join(site.trim(), 'app.pth'), join(world.root, 'old/src'));
  const [replaced, ...right] = await Promise.all(['.', 'src', '.:$PYTHONPATH'].map((path) => run(path)));
  expect(replaced).toMatchObject({ code: 125 });
  expect(replaced.stdout + replaced.stderr).toContain('the command replaces PYTHONPATH');
  expect(right.map(({ stdout }) => stdout)).toEqual(['new\n', 'new\n']);

  const inScript = (text, command = ['--', 'bash', 'scripts/train.sh']) => {
    world.write({ 'scripts/train.sh': `${text}\npython -c 'import app'`, 'scripts/env.sh': 'export PYTHONPATH=$PWD' });
    return world.sortie(['run', ...command]);
  };
  const refused = { code: 125, stdout: expect.stringContaining('the command replaces PYTHONPATH') };
  const replacing = 'export PYTHONPATH=$PWD';
  for (const text of [replacing, `${replacing}; echo "$PYTHONPATH"; ls src`, '. "$(dirname "$0")/env.sh"'])
    expect(await inScript(text), text).toMatchObject(refused);
  expect(await inScript(replacing, sh('cd scripts && bash train.sh'))).toMatchObject(refused);
  const working = [
    `${replacing}/src`,
    `${replacing}; cd src`,
    'top="$(pwd -P)/src"; export PYTHONPATH=$top',
    `if [ -z "$PYTHONPATH" ]; then ${replacing}; else ${replacing}:$PYTHONPATH; fi`,
    'export PYTHONPATH=$(cd "$(dirname "$0")" && pwd):$PYTHONPATH',
    'export PYTHONPATH=`dirname $0`:$PYTHONPATH; PYTHONPATH= true',
    'echo "see scripts/env.sh" >/dev/null',
  ];
  for (const text of working) expect(await inScript(text), text).toMatchObject({ code: 0, stdout: 'new\n' });

  world.use('local', { env: { VENV: venv } });
  expect(await inScript(`source "$VENV/bin/activate"; ${replacing}`)).toMatchObject(refused);
  expect(await inScript('source "$VENV/bin/activate"')).toMatchObject({ code: 0, stdout: 'new\n' });
});
