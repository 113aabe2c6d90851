import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { describe } from 'vitest';
import { csubEnv } from '../support/csub.ts';
import { test } from '../support/world.ts';

function csub(world, args, changes = {}) {
  world.write({ '.env': csubEnv(changes) });
  return world.sortie(['compat', 'csub', ...args], { env: { HOME: world.project } });
}

/** The words that a shell makes of what `--dry` prints. */
async function dry(world, args, changes?) {
  const { code, stdout, stderr } = await csub(world, ['--dry', ...args], changes);
  if (code !== 0) throw new Error(stderr);
  const words = execFileSync('sh', ['-c', `runai() { printf '%s\\n' "$@"; }\n${stdout}`], { encoding: 'utf8' });
  return { line: ` ${words.replaceAll('\n', ' ')}`, stdout, stderr };
}

describe.concurrent('csub --dry, with no runai installed', () => {
  test("prints v1's command, with the identity, volume and variables of the settings", async ({ world, expect }) => {
    const { line, stdout } = await dry(
      world,
      ['-n', '', '-i', '', '-g', '2', '--memory', '1G', '--node-type', 'default', 'h100'],
      {
        HF_TOKEN: 'hunter2',
      },
    );
    expect(line).toMatch(/^ submit --name ada-\d{8}-\d{6} --interactive --preemptible --gpu 2 --memory 1G --node-/);
    for (const part of [
      '--node-pools default,h100 --pvc datasets:/mloscratch -e HF_TOKEN=SECRET:ada-env,HF_TOKEN -e SORTIE_PART',
      '-p ada -i testbed.local/entrypoint:1 --run-as-uid 1234 --run-as-gid 5678 --image-pull-policy Always',
      '-e HOME=/home/ada -e NB_USER=ada -e NB_UID=1234 -e NB_GROUP=lab -e NB_GID=5678',
      '-e WORKING_DIR=/mloscratch/homes/ada -e SCRATCH_HOME=/mloscratch/homes/ada -e SCRATCH_HOME_ROOT=/mloscratch/homes',
      '-e EPFML_LDAP=ada -e HF_HOME=/mloscratch/hf_cache -e UV_PYTHON_VERSION=3.11 -e TZ=Europe/Zurich',
      '-e UV_CACHE_DIR=/mloscratch/homes/ada/.cache/uv -e UV_PYTHON_INSTALL_DIR=/mloscratch/homes/ada/.uv',
    ])
      expect(line).toContain(part);
    expect(line).not.toMatch(/--command|--large-shm|--memory-limit|WANDB/);
    expect(stdout).toContain('sleep 43200');
    expect(stdout).not.toContain('hunter2');
  });

  test('C11: no word follows --allow-privilege-escalation, and flags beat the settings', async ({ world, expect }) => {
    const flags = '-n=mine -i other --pvc big --uid 7 --train --backoff 2 --large-shm --secret-name s'.split(' ');
    const { line } = await dry(world, flags, { HF_TOKEN: 'x' });
    expect(line).toMatch(
      /--name mine --gpu 0 --pvc big:.*=SECRET:s,.* -i other --backoff-limit 2 --run-as-uid 7 .*NB_UID=7/,
    );
    expect(line).toContain('--allow-privilege-escalation --large-shm');
  });

  test('C9: workers make it distributed, and the notice stays out of stdout', async ({ world, expect }) => {
    const { line, stderr } = await dry(world, ['--workers', '2', '--host-ipc', '--node-type', 'h200']);
    expect(line).toMatch(/^ submit-dist pytorch .* --workers 2 .* --host-ipc /);
    expect(line).toContain('--annotation k8s.v1.cni.cncf.io/networks=kube-system/roce --extended-resource rdma/rdma=1');
    expect([line.includes('--preemptible'), stderr.includes('training workload')]).toEqual([false, true]);
  });

  test('C10: fractions work, and a configured cluster has its own pools and network', async ({ world, expect }) => {
    const own = { type: 'runai', project: 'x', route: 'cli', preemptible_pools: ['b300'] };
    world.configure({ clusters: { csub: { ...own, multi_node: { resources: { 'site/net': '2' } } } } });
    const { line } = await dry(world, ['-g', '0.5', '--cpus', '0.25', '--node-type', 'b300']);
    expect(line).toContain('--preemptible --gpu 0.5 --cpu 0.25');
    expect((await dry(world, ['--workers', '1'])).line.match(/\S+\/(net|rdma)=\d/g)).toEqual(['site/net=2']);
  });

  test.for([
    ['--memory 32G', ' --memory 32G '],
    ['--memory 32Gi', ' --memory 32Gi '],
    ['--memory 1.5G', ' --memory 1500M '],
    ['--port 8888', ':/mloscratch --port 8888 -e '],
    ['--workers 1 --backofflimit 2', ' --workers 1 --backoff-limit 2 '],
    ['--node-type v100 default --train --node h100', ' --node-pools h100 '],
  ])('%s reaches runai with its meaning', async ([flags, words], { world, expect }) => {
    expect((await dry(world, flags.split(' '))).line).toContain(words);
  });

  test('C7: the project and the namespace follow from each other', async ({ world, expect }) => {
    const { line, stderr } = await dry(world, [], { RUNAI_PROJECT: undefined, K8S_NAMESPACE: 'runai-lab-ada' });
    expect([line, stderr]).toEqual([
      expect.stringContaining(' -p lab-ada '),
      expect.stringContaining('in runai-lab-ada,'),
    ]);
    expect((await dry(world, [])).stderr).toContain('in runai-ada,');
  });

  test('C2: an ssh key goes only if the settings name it', async ({ world, expect }) => {
    world.write({ '.ssh/github': 'private', '.ssh/github.pub': 'public\n' });
    const unasked = await dry(world, []);
    expect(unasked.stderr).toMatch(/add GITHUB_SSH_KEY_PATH=.*\n.* with no values\.\n/);
    const asked = await dry(world, [], { GITHUB_SSH_KEY_PATH: '~/.ssh/github' });
    expect(asked.stderr).toContain('with SSH_PRIVATE_KEY_B64, SSH_PUBLIC_KEY.');
    expect(asked.line.match(/SSH_\w+(?==SECRET)/g)).toEqual(['SSH_PRIVATE_KEY_B64', 'SSH_PUBLIC_KEY']);
  });

  test.for([
    ['C8: a missing key', [], { LDAP_GID: undefined }, 'does not set LDAP_GID'],
    ['C8: a placeholder', [], { RUNAI_PROJECT: 'mlo-<you>' }, 'RUNAI_PROJECT still has a <placeholder>'],
    ['C8: a bad name', ['-n', 'My_Job'], {}, 'as in my-job'],
    ['C4: retries of an interactive job', ['--backofflimit', '1'], {}, 'Add --train'],
    ['C10: --distributed', ['--distributed'], {}, 'Use --workers'],
    ['a flag in place of a value', ['-c', '--dry'], {}, '-c has no value before --dry'],
    ['a bad duration', ['-t', '30m2h'], {}, 'not a duration'],
    ['a missing file', ['--env-file', '~/none'], {}, 'none: it does not exist'],
  ])('%s is refused with the fix', async ([, args, changes, words], { world, expect }) => {
    expect(await csub(world, args, changes)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(words) });
  });
});

test('import turns a .env into tables that run, with no secret value', async ({ world, expect }) => {
  world.write({ '.env': csubEnv({ HF_TOKEN: 'hunter2', OTHER: 'hunter3' }), 'sortie.toml': '[defaults]\ncpus = 2' });
  const file = join(world.project, 'sortie.toml');
  const { code, stderr } = await world.sortie(['import']);
  const text = readFileSync(file, 'utf8');
  expect([code, /hunter/.test(text + stderr)]).toEqual([0, false]);
  expect(stderr).toMatch(/sortie compat csub --sync-secret-only --env-file [\s\S]*OTHER, which/);
  expect(parse(text)).toMatchObject({ defaults: { cpus: 2 }, clusters: { csub: { project: 'ada', uid: 1234 } } });
  expect((await world.json(['run', 'csub', '--dry-run'])).request).toMatch(
    /--interactive[\s\S]*SECRET:ada-env,HF_TOKEN/,
  );
  expect((await world.json(['import'])).text).toBe('');
  world.write({ '.env': csubEnv({ LDAP_UID: '1' }) });
  expect(await world.sortie(['import'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('[clusters.csub] twice'),
  });
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test("import passes over a .env that is not csub's", async ({ world, expect }) => {
  world.write({ '.env': 'TOKEN=1' });
  expect(await world.sortie(['import'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nothing to import'),
  });
  expect(existsSync(join(world.project, 'sortie.toml'))).toBe(false);
});
