// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell text
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { check } from '../../../src/compat/maester/checks.ts';
import { readCommandLine } from '../../../src/compat/maester/command-line.ts';
import { importer } from '../../../src/compat/maester/importer.ts';
import { DEFAULTS } from '../../../src/compat/maester/keys.ts';
import { prepareScript } from '../../../src/compat/maester/script.ts';
import { resolveSettings } from '../../../src/compat/maester/settings.ts';
import { renderScript } from '../../../src/compat/maester/template.ts';
import { indentedJson } from '../../../src/compat/maester/values.ts';
import { toJson } from '../../../src/job/param-tree.ts';
import { test } from '../../support/folder.ts';

function write(folder, files) {
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** `line` is split at its spaces. */
function settle(folder, line, { toml = '', env = {} } = {}) {
  if (toml) write(folder, { 'run.toml': toml });
  const words = typeof line === 'string' ? line.split(' ').filter(Boolean) : line;
  const settings = resolveSettings(
    readCommandLine([...(toml ? ['--config-file', 'run.toml'] : []), ...words]),
    folder,
    env,
  );
  return { ...settings, json: toJson(settings.config), values: JSON.parse(toJson(settings.config)) };
}

function refusal(work) {
  try {
    work();
  } catch (error) {
    if (error.kind === 'usage') return `${error.message}\n${error.hint}`;
    throw error;
  }
  throw new Error('It was not refused.');
}

describe('settings', () => {
  test('flags beat the file, the file beats variables, and tables merge', ({ folder }) => {
    const { values } = settle(folder, '--flavor flag --dataset.bos-token=5', {
      toml: 'flavor = "file"\nmodel_name = "file"\n[dataset]\nbos_token = 1\neos_token = 2',
      env: {
        SUBMIT_FLAVOR: 'variable',
        SUBMIT_MODEL_NAME: 'variable',
        submit_account: '4650',
        SUBMIT_DATASET: '{"eos_token": 9, "drop_tokens": "7"}',
        SUBMIT_DATASET__NUM_DATA_WORKERS: '3',
      },
    });
    expect(values).toEqual({
      ...DEFAULTS,
      flavor: 'flag',
      model_name: 'file',
      account: '4650',
      dataset: { data_dirs: ['data/toy'], bos_token: 5, eos_token: 2, drop_tokens: '7', num_data_workers: 3 },
    });
  });

  test.for([
    ['--flavor 7', '"flavor":"7"'],
    ['--dataset.dataset-weights 1.0', '"dataset_weights":"1.0"'],
    ['--max-grad-norm 1.0', '"max_grad_norm":1.0'],
    ['--sft.seed 18446744073709551615', '"sft":{"seed":18446744073709551615}'],
    ['--sft null', '"sft":null'],
    ['--data-parallel-shard-degree -1', '"data_parallel_shard_degree":-1'],
    ['--train-num-steps 10_000', '"train_num_steps":10000'],
    ['--compile False', '"compile":false'],
    ['--compile --flavor x', '"compile":true'],
    ['--forced-load-path None', '"forced_load_path":null'],
    ['--dataset.data-dirs a,2 --dataset.data-dirs ["c,d"]', '"data_dirs":["a","2","c,d"]'],
    ['--dataset.data-dirs [a,b]', '"data_dirs":["a","b"]'],
    ['--optimizer-groups [{"opt_cfg":{"lr":3e-4}}]', '"optimizer_groups":[{"opt_cfg":{"lr":3e-4}}]'],
    ['--opt-cfg.lr 1e-4', '"opt_cfg":{"lr":1e-4,"betas":[0.9,1.0],"tag":"a"}'],
    ['--opt-cfg.betas 0.8,0.90 --opt-cfg.tag 12', '"betas":[0.8,0.90],"tag":"12"'],
    ['--dp-shard 4 --allow-key dp-shard', '"dp_shard":4'],
    ['--allow-key opt_cfg --opt-cfg.fused true', '"fused":true'],
  ])('%s reaches the trainer as %s', ([line, json], { folder }) => {
    expect(settle(folder, line, { toml: '[opt_cfg]\nlr = 1e-5\nbetas = [0.9, 1.0]\ntag = "a"' }).json).toContain(json);
  });

  test.for([
    ['--no-compile', /Write --compile false/],
    ['--config-file=', /--config-file needs a value/],
    ['--num-node 2', /--num-node is neither.*\nDid you mean --num-nodes\?.*--allow-key num_node/],
    ['--opt-cfg.lr 1', /--opt-cfg.lr is neither/],
    ['--num-nodes two', /--num-nodes: This must be a whole number/],
    ['--num-nodes 1.5', /whole number/],
    ['--num-nodes 0', /num_nodes is 0/],
    ['--compile maybe', /true or false/],
    ['--flavor', /--flavor needs a value/],
    ['--dataset {"bos_token":"x"}', /--dataset: This must be a whole number/],
    ['--dataset.data-dirs ["a"', /list of text/],
    ['run.toml', /--config-file run.toml/],
  ] as const)('%s is refused', ([line, message], { folder }) => {
    expect(refusal(() => settle(folder, line))).toMatch(message);
  });

  test("a file's wrong type is refused with its line, and its own key gets a note", ({ folder }) => {
    expect(refusal(() => settle(folder, '', { toml: '\n[dataset]\ndata_dirs = "a"' }))).toMatch(
      /run.toml:3: dataset.data_dirs: This must be a list/,
    );
    expect(settle(folder, '', { toml: 'num_node = 4' }).notes).toEqual([
      expect.stringMatching(/run.toml:1: num_node: .* Did you mean num_nodes\?/),
    ]);
  });

  test('config.json is indented, keeps its digits, and has no switch of the submission', ({ folder }) => {
    const toml = 'validate_only = true\nx = { a = [], b = {}, c = ["{,:\\"]", [1]] }';
    const { config, values } = settle(folder, '--dry-run true', { toml });
    expect(indentedJson(config)).toBe(JSON.stringify(values, null, 2));
    expect(Object.keys(values)).toEqual([...Object.keys(DEFAULTS), 'x']);
    expect(indentedJson(settle(folder, '--max-grad-norm 2.0').config)).toContain('\n  "max_grad_norm": 2.0\n');
  });

  test('M1: a mistyped config file is refused, and SUBMIT_CONFIG_FILE is loaded', ({ folder }) => {
    write(folder, { 'small.toml': 'flavor = "small"' });
    expect(refusal(() => settle(folder, '--config-file smal.toml'))).toMatch(/does not exist.*\n.*"small.toml"/);
    expect(settle(folder, '', { env: { SUBMIT_CONFIG_FILE: 'small.toml' } }).values.flavor).toBe('small');
  });

  test('M3: a variable without the prefix sets nothing, and one that has no effect is named', ({ folder }) => {
    const env = { EOS_TOKEN: '7', DATA_DIRS: '["x"]', SUBMIT_SEQ_LEN: '1', SUBMIT_FLAVOUR: 'x' };
    const { values, notes } = settle(folder, '', { toml: 'seq_len = 2', env });
    expect(values).toEqual({ ...DEFAULTS, seq_len: 2 });
    expect(notes).toEqual([
      expect.stringMatching(/^SUBMIT_FLAVOUR names no key.*SUBMIT_FLAVOR\?/),
      expect.stringMatching(/for seq_len has no effect, as run.toml sets it/),
      expect.stringMatching(/^EOS_TOKEN is set/),
    ]);
  });

  test.for(['a b', '..', '../x', 'a/../..', '/etc', '', '.', '-rf'])(
    'M6: the job name %j is refused',
    (name, { folder }) => {
      expect(refusal(() => settle(folder, ['--job-name', name]))).toContain('cannot name a folder');
    },
  );

  test.for([
    ['M8', 'sweep.py submit grid.py', /sweep.py\.\n.*--sweep/],
    ['M8', 'retry jobs/grid', /sweep.py retry\.\n.*rerun/],
    ['M9', 'job_manager.py jobs/run', /job_manager.py\.\n.*--requeue/],
  ] as const)('%s: %s is refused by name, with the native way', ([, line, message], { folder }) => {
    expect(refusal(() => settle(folder, line))).toMatch(message);
  });
});

describe('the template', () => {
  test('plain values are written in place, and doubled braces are halved', () => {
    const template = '#!/bin/sh\n#SBATCH -J {job_name} # {{x}}\necho "${{A}}" {dump_dir}/{job_name} {{{num_nodes}}}';
    expect(renderScript(template, DEFAULTS)).toBe(
      '#!/bin/sh\n#SBATCH -J default_job # {x}\necho "${A}" jobs//default_job {1}',
    );
  });

  test('M6: a value stays one word of data, in any quoting', () => {
    const container = `a b'"$(echo x);*\`echo y\`{{time}}`;
    const template = `#!/bin/sh\nprintf '%s\\n' {container} "{container}" '{container}' {{{{container}}}}`;
    const output = execFileSync('sh', ['-c', renderScript(template, { ...DEFAULTS, container })], { encoding: 'utf8' });
    expect(output).toBe(`${`${container}\n`.repeat(3)}{{container}}\n`);
  });

  test('M6: a value cannot add a directive, and an empty account gives none', ({ folder }) => {
    write(folder, { 'templates/slurm.sh': '#SBATCH -A {account} -p {partition} -o "{dump_dir}/%j"\ntrue' });
    const known = { ...DEFAULTS, partition: 'a" --hold #', dump_dir: '5% x' };
    expect(prepareScript(folder, known).directives).toMatchObject([
      { name: 'partition', value: 'a" --hold #' },
      { name: 'output', value: '5%% x/%j' },
    ]);
    expect(refusal(() => prepareScript(folder, { ...known, partition: 'a\n#SBATCH -H' }))).toContain('control');
  });

  test.for([
    ['#!/bin/sh\n\necho ${HOME}', /slurm.sh:3: \{HOME\} is not a field.\nWrite \{\{ and \}\}/],
    ['f() {\n:\n}', /slurm.sh:1: \{ is not a field/],
    ['eval echo {container}', /argument of eval/],
    ['#!/usr/bin/python3\nprint("{container}")', /script for \/usr\/bin\/python3/],
    ['#SBATCH --test-only\ntrue', /slurm.sh:1: sbatch's --test-only/],
  ] as const)('%j is refused', ([template, message], { folder }) => {
    write(folder, { 'templates/slurm.sh': template });
    expect(refusal(() => prepareScript(folder, { ...DEFAULTS, container: 'a b' }))).toMatch(message);
  });

  test.for([
    ['--gpus-per-node=mi250:4', 12],
    ['--gres=tmp:1,gpu:a100:2', 6],
    ['-G 5', 5],
    ['--gpus-per-task=1 --ntasks-per-node=2', 6],
    ['--mem=0', undefined],
  ] as const)('M7: the GPUs of three nodes with %s are %s', ([directive, gpus], { folder }) => {
    write(folder, { 'templates/slurm.sh': `#SBATCH -N {num_nodes} ${directive}\ntrue` });
    expect(prepareScript(folder, { ...DEFAULTS, num_nodes: 3 }).gpus).toBe(gpus);
  });
});

test.for([
  ['--num-nodes 1', 0, 0],
  ['--num-nodes 2', 1, 0],
  ['--num-nodes 4 --data-parallel-replicate-degree 2 --tensor-parallel-degree 2', 0, 0],
  ['--num-nodes 3 --data-parallel-shard-degree -1 --tensor-parallel-degree 2', 0, 0],
  ['--data-parallel-shard-degree -1 --tensor-parallel-degree 3', 1, 0],
  ['--num-nodes 2 --dry-run true', 0, 1],
  ['--num-nodes 2 --allow-key dp_replicate --dp-replicate 2', 0, 1],
] as const)('M5: the parallelism of %s has %i problems and %i warnings', ([line, ...counts], { folder }) => {
  write(folder, { 'templates/slurm.sh': '#SBATCH -N {num_nodes} --gpus-per-node=8\ntrue', 'data/toy/a': '' });
  const settings = settle(folder, line);
  const { problems, warnings } = check(settings, prepareScript(folder, settings.known), folder);
  expect([problems.length, warnings.length]).toEqual(counts);
});

describe('importing', () => {
  const files = {
    'templates/slurm.sh':
      '#!/bin/sh\n#SBATCH -N {num_nodes} -p {partition} -A {account} -t {time} -c 56 --gpus-per-node=8\n#SBATCH --mem=0 --exclusive=user -e x\ntrue',
    'configs/llama/7b.toml': 'num_nodes = 2\ntime = "90"\ndry_run = true\nhf_token = "hf_secret"',
    'configs/ruff.toml': 'line-length = 100',
    'pyproject.toml': '[project]\nname = "maester"',
  };

  test("finds maester's config files, and only in its repository", ({ folder }) => {
    write(folder, { 'configs/llama/7b.toml': files['configs/llama/7b.toml'] });
    expect(importer.find(folder, {})).toEqual([]);
    write(folder, files);
    expect(importer.find(folder, {})).toEqual([join(folder, 'configs/llama/7b.toml')]);
  });

  test("gives a job with the template's request, and lists the rest", ({ folder }) => {
    write(folder, files);
    const { config, leftOut } = importer.convert(join(folder, 'configs/llama/7b.toml'), folder, { SUBMIT_TIME: '5' });
    expect(config.jobs['llama-7b']).toEqual({
      on: 'maester',
      name: 'default_job',
      run: expect.stringContaining('torchrun train.py'),
      workdir: folder,
      image: DEFAULTS.container,
      nodes: 2,
      gpus: 8,
      cpus: 56,
      queue: 'standard-g',
      time: '90m',
      sbatch: ['--mem=0', '--exclusive=user'],
      must_exist: [join(folder, 'data/toy')],
      params: [DEFAULTS, 'configs/llama/7b.toml'],
    });
    expect(leftOut.join('\n')).toMatch(/shell lines of templates\/slurm.sh.*\ndry_run: .*\nSUBMIT_TIME: /s);
  });
});
