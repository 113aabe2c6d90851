import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { pathsIn } from '../support/tree.ts';
import { test } from '../support/world.ts';

const run = (...flags) => ['run', ...flags, '--', 'true'];
const config = (text) => ({ 'sortie.toml': text });

/** The arguments, the cause and then the fix, and the project's files. */
const MISTAKES = {
  'an unknown command': [['statsu'], /statsu.*\n.*status/],
  'an unknown flag': [run('--gpu', '1'), /--gpu.*\n.*--gpus/],
  'a flag with no value': [['run', '--time'], /--time.*\n.*--help/],
  'a command before --': [['run', 'python', 'train.py'], /after `--`.*\n.*run -- python train.py/],
  'no command': [['run'], /nothing to run.*\n.*--/],
  'an unknown job table': [['run', 'trian'], /trian.*\n.*train/, config('jobs.train.run = "true"')],
  'a time with no unit': [run('--time', '30'), /--time.*30.*\n.*30m/],
  'a bad size': [run('--memory', 'lots'), /--memory.*lots.*\n.*G/],
  'a bad GPU count': [run('--gpus', 'h100:many'), /--gpus.*\n.*h100:/],
  'several nodes on this machine': [run('--nodes', '2'), /one node.*\n.*--on/],
  'a bad variable name': [run('-e', 'A B=1'), /A B.*\n.+/],
  'outputs outside the folder': [run('--outputs', '../x'), /outside.*\n.*relative/],
  'a missing script': [['run', '--script', 'absent.sh'], /absent.sh.*\n.+/],
  'git without a commit': [run('--sync', 'git'), /needs a git commit.*\n.*Commit/],
  'a missing env file': [run('--env-file', 'absent.env'), /absent.env.*\n.+/],
  'a bad env file': [run('--env-file', 'e'), /\be:2.*\n.+/, { e: 'A=1\nhunter2 and more' }],
  'broken TOML': [run(), /sortie.toml:2.*\n.+/s, config('[defaults]\ntime = 4h')],
  'an unknown key': [run(), /sortie.toml:2.*tiem.*\n.*time/, config('[defaults]\ntiem = "4h"')],
  'no job yet': [['wait'], /No job.*\n.*sortie ls/],
  'an unknown job': [['cancel', 'nope'], /no job nope.*\n.*sortie ls/],
  'too many files': [
    run(),
    /over the limit of 2 files.*data\/ \(3 files\).*max_upload_files/s,
    { ...config('defaults.max_upload_files = 2'), 'data/1': '', 'data/2': '', 'data/3': '' },
  ],
};

for (const [title, [args, message, files = {}]] of Object.entries(MISTAKES)) {
  test.concurrent(`refuses ${title}`, async ({ world, expect }) => {
    world.write(files);
    await expectRefusal(world, expect, args, message);
  });
}

test.concurrent('refuses a huge upload, and names the largest folders', async ({ world, expect }) => {
  for (const [path, bytes] of Object.entries({ 'runs/old/model.pt': 900e6, 'data/train.bin': 400e6 })) {
    world.write({ [path]: '' });
    truncateSync(join(world.project, path), bytes);
  }
  await expectRefusal(world, expect, run(), /over the limit of 1 GiB.*runs\/old\/.*data\/.*\.sortieignore/s);
});

test.concurrent('refuses to send a submodule with --sync git', async ({ world, expect }) => {
  world.write({ 'lib/code': '' });
  world.commit(join(world.project, 'lib'));
  world.git('init', '-q');
  world.git('add', '--no-warn-embedded-repo', 'lib');
  world.commit();
  await expectRefusal(world, expect, run('--sync', 'git'), /submodules.*\n.*--sync snapshot/);
  await expectRefusal(world, expect, run('--sync', 'git', '--dry-run'), /submodules.*\n.*--sync snapshot/);
});

test.concurrent('refuses a misspelt cluster', async ({ world, expect }) => {
  const ssh = `#!/bin/sh
    case " $* " in *" -G "*) echo hostname locl; exit ;; esac
    echo "ssh: Could not resolve hostname locl" >&2; exit 255`;
  world.write({ '../bin/ssh': ssh }, 0o755);
  world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
  for (const args of [run('--on', 'locl'), ['gc', '--on', 'locl']]) {
    await expectRefusal(world, expect, args, /locl is not a configured cluster.*\nDid you mean local/);
  }
});

test.concurrent('names a state folder that it cannot use', async ({ world, expect }) => {
  const { code, stderr } = await world.sortie(run(), { env: { SORTIE_HOME: world.configFile } });
  expect(code).toBe(125);
  expect(stderr).toMatch(/^sortie: .*config.toml.*\n.*SORTIE_HOME.*\n$/);
  expect(readdirSync(world.project)).toEqual([]);
});

test.concurrent('takes files as people save them', async ({ world, expect }) => {
  const saved = (...lines) => `\ufeff${lines.join('\r\n')}\r\n`;
  world.write({
    'sortie.toml': saved('[defaults]', 'memory = "1.5G"', 'env_file = "keys.env"', 'setup = """', 'export C=3', '"""'),
    'keys.env': saved('export A="one two" # why', '', "B='2'"),
  });
  expect(await world.sortie(['run', ...sh('echo "$A|$B|$C|"')])).toMatchObject({ code: 0, stdout: 'one two|2|3|\n' });
});

async function expectRefusal(world, expect, args, message) {
  const { code, stdout, stderr } = await world.sortie(args);
  expect({ code, stdout }, stderr).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n +at |hunter2/);
  expect(pathsIn(join(world.home, 'jobs'))).toEqual([]);
}
