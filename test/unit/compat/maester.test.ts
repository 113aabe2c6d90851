// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell text
import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { check } from '../../../src/compat/maester/checks.ts';
import { badFlags, readCommandLine } from '../../../src/compat/maester/command-line.ts';
import { knownOf } from '../../../src/compat/maester/known.ts';
import { prepareScript } from '../../../src/compat/maester/script.ts';
import { renderScript } from '../../../src/compat/maester/template.ts';

const FIELDS = { job_name: 'wren', dump_dir: 'jobs/', num_nodes: '1', account: '', time: '5' };

function refusal(work) {
  try {
    work();
  } catch (error) {
    if (error.kind === 'usage') return `${error.message}\n${error.hint}`;
    throw error;
  }
  throw new Error('It was not refused.');
}

describe('the command line', () => {
  test("sortie's flags are taken out, and the other words stay as they are", () => {
    const line = readCommandLine(['--flavor', '7', '-y', '--config_file=a=b.toml', '--seq_len=-1']);
    expect(line).toEqual({ yes: true, help: false, configFile: 'a=b.toml', args: ['--flavor', '7', '--seq_len=-1'] });
  });

  test.for([
    ['--config-file=', /--config-file needs a value/],
    ['--config-file --dry-run', /--config-file needs a value/],
    ['run.toml', /--config-file run.toml/],
    ['sweep.py submit grid.py', /sweep.py\.\n.*--sweep/],
    ['retry jobs/grid', /sweep.py retry\.\n.*rerun/],
    ['job_manager.py jobs/run', /job_manager.py\.\n.*--requeue/],
  ] as const)('%s is refused, with what to write', ([line, message]) => {
    expect(refusal(() => readCommandLine(line.split(' ')))).toMatch(message);
  });

  test.for([
    ['--no-compile', 'Write --compile false.'],
    ['--dataset.bos_tokn', 'Did you mean --dataset.bos-token?'],
    ['--config', 'Did you mean --config-file?'],
    ['--opt-cfg.lr', `For an entry of a dict, write --opt-cfg '{"lr": VALUE}'.`],
    ['--json', 'Write sortie compat --json maester.'],
  ])('the unknown flag %s gets the hint %s', ([flag, hint]) => {
    const keys = ['compile', 'dataset', 'dataset.bos_token', 'opt_cfg'];
    expect(badFlags('unrecognized arguments', ['--compile', flag], keys).hint).toBe(hint);
  });
});

test.for(['a b', '..', '../x', 'a/../..', '/etc', '', '.', './', '-rf'])('the job name %j is refused', (name) => {
  expect(refusal(() => knownOf({ dump_dir: 'jobs', job_name: name }))).toContain('cannot name a folder');
});

test.for(['lr=1e-4,bs=8', 'grid/a', 'a/', 'v1..2'])('the job name %j is taken', (name) => {
  expect(knownOf({ dump_dir: 'jobs', job_name: name }).jobName).toBe(name);
});

describe('the template', () => {
  test('plain values are written in place, and doubled braces are halved', () => {
    const template = '#!/bin/sh\n#SBATCH -J {job_name} # {{x}}\necho "${{A}}" {dump_dir}/{job_name} {{{num_nodes}}}';
    expect(renderScript(template, FIELDS)).toBe('#!/bin/sh\n#SBATCH -J wren # {x}\necho "${A}" jobs//wren {1}');
  });

  test('a value stays one word of data, in any quoting', () => {
    const container = `a b'"$(echo x);*\`echo y\`{{time}}`;
    const template = `#!/bin/sh\nprintf '%s\\n' {container} "{container}" '{container}' {{{{container}}}}`;
    const output = execFileSync('sh', ['-c', renderScript(template, { ...FIELDS, container })], { encoding: 'utf8' });
    expect(output).toBe(`${`${container}\n`.repeat(3)}{{container}}\n`);
  });

  test('a value cannot add a directive, and an empty account gives none', () => {
    const template = '#SBATCH -A {account} -p {partition} -o "{dump_dir}/%j"\ntrue';
    const fields = { ...FIELDS, partition: 'a" --hold #', dump_dir: '5% x' };
    expect(prepareScript(template, fields, '/').directives).toMatchObject([
      { name: 'partition', value: 'a" --hold #' },
      { name: 'output', value: '5%% x/%j' },
    ]);
    expect(refusal(() => prepareScript(template, { ...fields, partition: 'a\n#SBATCH -H' }, '/'))).toContain('control');
  });

  test.for([
    ['#!/bin/sh\n\necho ${HOME}', /slurm.sh:3: \{HOME\} is not a field.\nWrite \{\{ and \}\}/],
    ['f() {\n:\n}', /slurm.sh:1: \{ is not a field/],
    ['eval echo {container}', /argument of eval/],
    ['#!/usr/bin/python3\nprint("{container}")', /script for \/usr\/bin\/python3/],
    ['#SBATCH --test-only\ntrue', /slurm.sh:1: sbatch's --test-only/],
  ] as const)('%j is refused', ([template, message]) => {
    expect(refusal(() => prepareScript(template, { ...FIELDS, container: 'a b' }, '/'))).toMatch(message);
  });

  test.for([
    ['--gpus-per-node=mi250:4', 12],
    ['--gres=tmp:1,gpu:a100:2', 6],
    ['-G 5', 5],
    ['--gpus-per-task=1 --ntasks-per-node=2', 6],
    ['--mem=0', undefined],
  ] as const)('the GPUs of three nodes with %s are %s', ([directive, gpus]) => {
    const template = `#SBATCH -N {num_nodes} ${directive}\ntrue`;
    expect(prepareScript(template, { num_nodes: '3' }, '/').gpus).toBe(gpus);
  });
});

test.for([
  [[8, 1, 1], {}, 0, 0],
  [[2, 2, 2], {}, 0, 0],
  [[-1, 1, 2], {}, 0, 0],
  [[8, 2, 1], {}, 1, 0],
  [[-1, 4, 4], {}, 1, 0],
  [[8, 2, 1], { dry_run: true }, 0, 1],
  [[2, 1, 1], {}, 0, 1],
  [[-1, 1, 3], {}, 0, 1],
  [[4, 1, 1], { context_parallel_degree: 2 }, 0, 0],
  [[4, 1, 1], { context_parallel_degree: 1 }, 0, 1],
  [[], { dp_shard: 64 }, 0, 0],
] as const)('on 8 GPUs, the degrees %j with %j give %i problems and %i warnings', ([degrees, others, ...counts]) => {
  const known = knownOf({
    ...FIELDS,
    ...others,
    data_parallel_shard_degree: degrees[0],
    data_parallel_replicate_degree: degrees[1],
    tensor_parallel_degree: degrees[2],
  });
  const { problems, warnings } = check(known, prepareScript('#SBATCH -N 2 --gpus-per-node=4\ntrue', {}, '/'), '/');
  expect([problems.length, warnings.length]).toEqual(counts);
});
