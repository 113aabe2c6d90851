import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { beforeAll, describe } from 'vitest';
import { checkoutFiles, pydanticBin, TRAINER } from '../support/maester.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { prints } from '../support/site.ts';
import { test } from '../support/world.ts';

let bin: string;
beforeAll(() => {
  bin = pydanticBin();
}, 600_000);

/** A checkout whose jobs run on this machine, each once there is a file `go`. */
function checkOut(world, config: 'stock' | 'branch' = 'stock') {
  world.write({
    ...checkoutFiles(config),
    'train.py': TRAINER,
    'train.sh': 'until [ -e go ]; do sleep 0.2; done; python -B train.py "$1"',
  });
  Object.assign(world.env, { SORTIE_ON: 'local', PATH: `${bin}:${world.env.PATH}` });
  const read = (path) => readFileSync(join(world.project, path), 'utf8');
  /** `line` is split at its spaces. `answers` is a shell command whose output is the input. */
  const maester = (line, { answers = 'true', env = {} } = {}) =>
    world.sortie(['compat', 'maester', ...line.split(' ').filter(Boolean)], {
      env,
      through: ['sh', '-c', `${answers} | "$@"`, 'sh'],
    });
  return {
    maester,
    read,
    has: (path) => existsSync(join(world.project, path)),
    edit: (from, to) => world.write({ 'maester/config.py': read('maester/config.py').replace(from, to) }),
    /** Makes a dry run, and gives its config.json and its script too. */
    async dry(line, env = {}) {
      const ended = await maester(`-y --dry-run ${line}`, { env });
      const folder = /^Wrote (.*)\. To submit/m.exec(ended.stdout)?.[1];
      if (!folder) throw new Error(`${ended.stdout}${ended.stderr}`);
      const json = read(`${folder}/config.json`);
      return { ...ended, json, values: JSON.parse(json), script: read(`${folder}/slurm.sh`) };
    },
  };
}

describe.concurrent('config.py', () => {
  test('gives the defaults, and config.json is all that it resolves to, byte for byte', async ({ world, expect }) => {
    const { dry, edit } = checkOut(world);
    edit('num_nodes: int = 1', 'num_nodes: int = 32');
    edit('account: str = ""', 'account: str = "project_7"');
    edit('model_name: str = "wren"', 'model_name: str = "crane"');
    world.write({ 'empty.toml': '' });
    const { json, script, stdout } = await dry('--config-file empty.toml');
    const dump = 'from maester.config import Config; print(Config().model_dump_json(indent=2), end="")';
    expect(json).toBe(execFileSync(join(bin, 'python'), ['-c', dump], { cwd: world.project, encoding: 'utf8' }));
    expect(script).toMatch(/--nodes=32\n.*--account=project_7\n/s);
    expect(stdout).toContain(`${json}\n\nName: wren\nModel: crane (tiny)\nNodes: 32 (32 GPUs)\n`);
  });

  test('of another branch has its own keys, types, sources and output', async ({ world, expect }) => {
    const { dry } = checkOut(world, 'branch');
    world.write({
      'site.toml': 'steps = 5000\naccount = "site"',
      'run.toml': 'account = "run"\n[[groups]]\nlr = 3e-4\n[[groups]]\nlr = 1\nnames = ["bias"]',
      'templates/slurm.sh': '#!/bin/sh\n#SBATCH -p {partition}\necho {container} {steps:06d} {tracking.every}',
    });
    const env = { TRACKING_TEAM: 'owls' };
    const { values, script, stdout, stderr } = await dry(
      '--config-file run.toml --dtype float16 --dp-replicate 4',
      env,
    );
    expect(values).toEqual({
      dump_dir: 'runs',
      job_name: 'heron',
      num_nodes: 32,
      partition: 'urgent',
      account: 'run',
      time: '2-00:00:00',
      container: '/images/heron.sif',
      dp_replicate: 4,
      warmup: 10,
      steps: 5000,
      dtype: 'float16',
      groups: [
        { lr: 0.0003, names: [] },
        { lr: 1, names: ['bias'] },
      ],
      tracking: { team: 'owls', every: 7 },
    });
    expect(script).toBe('#!/bin/sh\n#SBATCH -p urgent\necho /images/heron.sif 005000 7');
    expect([stdout.split('\n', 2), stderr]).toEqual([['{"loading": "config"}', 'unloaded'], 'no GPU on this node\n']);
  });

  test('can be edited while a job waits, and the job stays as it was', async ({ world, expect }) => {
    const { edit, read } = checkOut(world);
    const job = JSON.parse((await world.sortie(['compat', '--json', 'maester', '-y'])).stdout);
    expect(read('jobs/wren/job_ids.txt')).toBe(`${job.nativeId} ${job.id}\n`);
    edit('seq_len: int = 512', 'seq_len: int = 9');
    edit('eos_token: int = 12', 'eos_token: int = 9');
    world.write({ go: '' });
    await world.sortie(['wait', job.id]);
    expect(JSON.parse(world.output(job.id, 'sortie.log'))).toMatchObject({ seq_len: 512, dataset: { eos_token: 12 } });
  });

  test('gives --help its keys', async ({ world, expect }) => {
    const { maester } = checkOut(world, 'branch');
    expect(await maester('--help')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/--config-file.*--dp-replicate int +\(default: 32\).*--tracking.every/s),
    });
  });
});

describe.concurrent('settings', () => {
  test('flags beat the file, the file beats variables, and tables merge', async ({ world, expect }) => {
    const { dry } = checkOut(world);
    const toml =
      'flavor = "file"\nmodel_name = "file"\n[dataset]\nbos_token = 1\neos_token = 2\n[opt_cfg]\ndecay = 1.0';
    world.write({ 'run.toml': toml });
    const flags = '--flavor 7 --dataset.bos_token=5 --compile --sft.seed 18446744073709551615 --opt-cfg {"lr":1e-3}';
    const { json, values, stderr } = await dry(`${flags} --dataset.data-dirs data,data/toy`, {
      SUBMIT_CONFIG_FILE: 'run.toml',
      SUBMIT_FLAVOR: 'variable',
      SUBMIT_MODEL_NAME: 'variable',
      submit_account: '4650',
      SUBMIT_CONTAINER: '',
      SUBMIT_DATASET: '{"eos_token": 9, "dataset_weights": "1,2"}',
      SUBMIT_SFT__TEMPLATE: 'chat',
    });
    expect(values).toMatchObject({
      flavor: '7',
      model_name: 'file',
      account: '4650',
      container: '',
      compile: true,
      dataset: { data_dirs: ['data', 'data/toy'], dataset_weights: '1,2', bos_token: 5, eos_token: 2 },
      sft: { template: 'chat' },
    });
    expect(values.opt_cfg).toEqual({ decay: 1, lr: 0.001 });
    expect(json).toMatch(/"decay": 1\.0,.*"seed": 18446744073709551615\n/s);
    expect(stderr).toMatch(/^SUBMIT_MODEL_NAME has no effect, as \S*run.toml sets model_name\..*\n$/);
  });

  test('a variable without the prefix sets nothing, and one that has no effect is named', async ({ world, expect }) => {
    const { dry } = checkOut(world);
    const env = { EOS_TOKEN: '7', SEED: 'x', SEQ_LEN: '1', SUBMIT_FLAVOUR: 'x' };
    const { values, stderr } = await dry('--sft.template chat', env);
    expect(values).toMatchObject({ seq_len: 512, flavor: 'tiny', dataset: { eos_token: 12 }, sft: { seed: 3 } });
    expect(stderr.split('\n')).toEqual([
      'SUBMIT_FLAVOUR names no key, and has no effect. Did you mean SUBMIT_FLAVOR?',
      'EOS_TOKEN has no effect on dataset.eos_token. Give --dataset.eos-token, or set SUBMIT_DATASET__EOS_TOKEN.',
      expect.stringMatching(/^SEED has no effect on sft.seed/),
      '',
    ]);
  });

  test('each bad value stops it before the first question, and is named by its origin', async ({ world, expect }) => {
    const { maester, has } = checkOut(world);
    world.write({ 'run.toml': 'num_node = 4\nac_mode = "ful"\n[dataset]\nbos_tokn = 1\ndata_dirs = ["a", 2]' });
    const { code, stdout, stderr } = await maester('--config-file run.toml --seq-len two', {
      answers: 'yes',
      env: { SUBMIT_COMPILE: 'maybe' },
    });
    expect([code, stdout, has('jobs')]).toEqual([2, '', false]);
    for (const line of [
      'run.toml:1: num_node: There is no such key. Did you mean num_nodes?',
      "run.toml:2: ac_mode: Input should be 'none' or 'full'.",
      'run.toml:4: dataset.bos_tokn: There is no such key. Did you mean dataset.bos_token?',
      'run.toml:5: dataset.data_dirs: 1: Input should be a valid string.',
      '--seq-len: Input should be a valid integer',
      'SUBMIT_COMPILE: Input should be a valid boolean',
    ])
      expect(stderr).toContain(line);
  });

  test.for([
    ['stock', '--num-node 2', /--num-node names no key of maester\/config.py.\nDid you mean --num-nodes\?/],
    ['stock', '--flavor', /--flavor: expected one argument/],
    ['stock', '--config-file smal.toml', /does not exist.*\n.*"small.toml"/],
    ['stock', '--max-grad-norm inf', /could not load these settings from config.json:\nmax_grad_norm: /],
    ['branch', '--config-file small.toml', /small.toml:1: flavor: There is no such key/],
    ['branch', '--warmup 101', /maester\/config.py: Value error, warmup is longer than the run/],
  ] as const)('with the %s keys, %s is refused', async ([config, line, message], { world, expect }) => {
    const { maester } = checkOut(world, config);
    world.write({ 'small.toml': 'flavor = "small"' });
    expect(await maester(`-y --dry-run ${line}`)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test.for([
    ['import os', 'import os, flash_wings', /python lacks flash_wings, which maester\/config.py imports.\nActivate/],
    ['warmup: int = 10', 'warmup: int = ten', /config.py", line \d+, in Config\n.*NameError: name 'ten'/s],
    ['@field_serializer("dtype")', '', /config.json:\ndtype: Unable to serialize.*\n.*a serializer/],
  ] as const)('a config.py with %j changed to %j is refused', async ([from, to, message], { world, expect }) => {
    const { maester, edit } = checkOut(world, 'branch');
    edit(from, to);
    expect(await maester('-y --dry-run')).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test('a missing Python, library or config.py is named, and python3 stands in', async ({ world, expect }) => {
    const { maester } = checkOut(world);
    const PATH = join(world.project, 'bin');
    mkdirSync(PATH);
    symlinkSync(process.execPath, join(PATH, 'node'));
    const validate = () => world.sortie(['compat', 'maester', '-y', '--validate-only'], { env: { PATH } });
    expect((await validate()).stderr).toMatch(/Cannot start python.*\nActivate the environment/);
    symlinkSync(join(bin, 'python'), join(PATH, 'python3'));
    expect((await validate()).code).toBe(0);
    // Without its site-packages.
    world.write({ 'bin/python': `#!/bin/sh\nexec ${bin}/python -S "$@"` }, 0o755);
    expect((await validate()).stderr).toMatch(/python lacks pydantic-settings.*\nActivate the environment/);
    rmSync(join(world.project, 'maester'), { recursive: true });
    expect((await maester('-y')).stderr).toMatch(/has no maester\/config.py.\nRun this from the root/);
  });
});

describe.concurrent('a submission', () => {
  test('takes answers from a pipe, and stops at a no or closed input', async ({ world, expect }) => {
    const { maester, read } = checkOut(world);
    world.write({ 'jobs/wren/config.json': 'old' });
    expect(await maester('')).toMatchObject({ code: 2, stderr: expect.stringContaining('Add --yes') });
    for (const [index, answers] of ['n', 'Y\\n', 'y\\ny\\nn'].entries()) {
      const { code, stdout } = await maester('', { answers: `printf '${answers}\\n'` });
      expect([code, stdout.split('(y/N)').length - 1]).toEqual([1, index + 1]);
    }
    expect(await maester('--validate-only true', { answers: 'yes' })).toMatchObject({ code: 0, stderr: '' });
    expect(read('jobs/wren/config.json')).toBe('old');
  });

  test('exits with 130 at Ctrl-C, at a question or while config.py loads', async ({ world, expect }) => {
    const { edit, has } = checkOut(world);
    const interrupted = { code: 130, stdout: expect.stringContaining('Nothing was submitted') };
    const asking = onTerminal(world, 'sortie compat maester');
    await prints(asking, 'Check these settings?');
    asking.type('\x03');
    expect(await asking.done).toMatchObject(interrupted);
    edit(
      'class Corpus',
      'import time\nprint("slow import", file=open("/dev/tty", "w"), flush=True)\ntime.sleep(600)\nclass Corpus',
    );
    const loading = onTerminal(world, 'sortie compat maester -y');
    await prints(loading, 'slow import');
    loading.type('\x03');
    expect([await loading.done, has('jobs')]).toMatchObject([interrupted, false]);
  });

  test('keeps config.json while its job is not over', async ({ world, expect }) => {
    const { maester, dry } = checkOut(world);
    const job = JSON.parse((await world.sortie(['compat', '--json', 'maester', '-y'])).stdout);
    const refused = await maester(`-y --seq-len 2 --dump-dir ${join(world.project, 'jobs')}`);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(`sortie cancel ${job.id}`) });
    expect((await dry('')).stderr).toContain(`${job.id} is`);
    world.write({ go: '' });
    await world.sortie(['wait', job.id]);
    expect((await dry('--seq-len 2')).values.seq_len).toBe(2);
  });

  test('fails for every missing data folder, whatever its name', async ({ world, expect }) => {
    const { maester, has } = checkOut(world);
    const result = await maester('-y --dataset.data-dirs Warning,data/toy,gone');
    expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/\n- .*"Warning".*\n- .*"gone".*\n$/) });
    expect(has('jobs')).toBe(false);
  });

  test('makes a nested dump_dir under ~, with the folders that the keys name', async ({ world, expect }) => {
    const { maester, read } = checkOut(world);
    const line = '-y --dry-run --dump-dir ~/a/b --checkpoint-folder saved --enable-tensorboard true';
    await maester(line, { env: { HOME: world.project } });
    const names = readdirSync(join(world.project, 'a/b/wren')).sort();
    expect(names).toEqual(['boards', 'config.json', 'logs', 'saved', 'slurm.sh']);
    expect(JSON.parse(read('a/b/wren/config.json')).dump_dir).toBe(join(world.project, 'a/b'));
  });

  test("leaves no job folder after a mistake in sortie's own settings", async ({ world, expect }) => {
    const { has } = checkOut(world);
    world.write({ 'sortie.toml': '[defaults]\ngpsu = 1' });
    const { code, stdout } = await world.sortie(['compat', '--json', 'maester', '-y']);
    expect([code, has('jobs')]).toEqual([2, false]);
    expect(JSON.parse(stdout).error).toMatchObject({ kind: 'usage', message: expect.stringContaining('gpsu') });
  });
});

describe.concurrent('import', () => {
  test('runs config.py only once it is trusted, which the drop-in need not be', async ({ world, expect }) => {
    const { maester, edit, has } = checkOut(world);
    delete world.env.SORTIE_TRUST;
    edit('class Corpus', 'open("ran", "w")\nclass Corpus');
    world.write({ 'configs/small.toml': 'seq_len = 4' });
    const untrusted = { code: 2, stderr: expect.stringMatching(/config.py has settings.*sortie trust /s) };
    expect(await world.sortie(['import', '--dry-run'])).toMatchObject(untrusted);
    expect((await world.sortie(['trust'])).stdout).toContain('sortie import runs this file');
    expect(has('ran')).toBe(false);
    expect([(await world.sortie(['import', '--dry-run'])).code, has('ran')]).toEqual([0, true]);
    edit('"tiny"', '"small"');
    expect(await world.sortie(['import', 'configs/small.toml'])).toMatchObject(untrusted);
    expect((await maester('-y --validate-only')).code).toBe(0);
  });

  test("takes the request from config.py and the template, and lists what it can't", async ({ world, expect }) => {
    checkOut(world, 'branch');
    world.write({
      'templates/slurm.sh':
        '#!/bin/sh\n#SBATCH -N {num_nodes} -p {partition} -A {account} -t {time} -c 56 --gpus-per-node=8\n#SBATCH --mem=0 --exclusive=user -e x\ntrue',
      'configs/heron/7b.toml': 'time = "90"\ndry_run = true',
      'configs/old.toml': 'steps = 50\nflavor = "7B"',
      'configs/ruff.toml': 'line-length = 100',
    });
    const { text, sources } = await world.json(['import', '--dry-run'], { env: { SUBMIT_NUM_NODES: '5' } });
    expect(parse(text).jobs).toEqual({
      'heron-7b': {
        on: 'maester',
        name: 'heron',
        run: expect.stringContaining('torchrun train.py'),
        workdir: world.project,
        image: '/images/heron.sif',
        nodes: 32,
        gpus: 8,
        cpus: 56,
        queue: 'urgent',
        account: 'birds',
        time: '90m',
        sbatch: ['--mem=0', '--exclusive=user'],
        params: [{ dump_dir: 'runs', job_name: 'heron' }, 'configs/heron/7b.toml'],
      },
    });
    expect(sources[0].leftOut.join('\n')).toMatch(
      /shell lines.*\ndry_run: .*\nSUBMIT_NUM_NODES: .*old.toml:2: flavor/s,
    );
    expect((await world.sortie(['import', 'configs/heron/7b.toml', 'configs/old.toml'])).code).toBe(2);
  });

  test('gives a job whose trainer has the same settings, also after config.py is edited', async ({ world, expect }) => {
    const { dry, edit } = checkOut(world);
    world.write({ 'configs/small.toml': 'container = ""\n[dataset]\nbos_token = 2\n[opt_cfg]\neps = 1.0' });
    world.write({ torchrun: '#!/bin/sh\nexec python "$@"' }, 0o755);
    await world.json(['import']);
    edit('"tiny"', '"huge"');
    const { values } = await dry('--config-file configs/small.toml');
    const env = { PATH: `${world.project}:${world.env.PATH}` };
    const { stdout } = await world.sortie(['run', 'small', '--gpus', '0', '--set', '+seq_len=4'], { env });
    expect(JSON.parse(stdout)).toEqual({ ...values, flavor: 'huge', seq_len: 4 });
  });
});
