import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { JobRequest } from '../../../src/config/index.ts';
import { slurmOnlyDirectives } from '../../../src/model/script-directives.ts';
import type { BatchScript } from '../../../src/model/spec.ts';
import { bytesFromText } from '../../../src/text/bytes.ts';
import { makeProject, refusal, SAVED_AS } from './project.ts';

function withScript(content: string | Buffer, request: JobRequest = {}, config = '') {
  const project = makeProject({ 'job.sh': content, 'sortie.toml': config });
  const { spec, notes } = project.resolve({ script: 'job.sh', ...request });
  return { spec, notes, script: spec.command as BatchScript };
}

const header = (...directives: string[]) => `#!/bin/sh\n${directives.map((line) => `#SBATCH ${line}\n`).join('')}`;

describe('sbatch entries', () => {
  const words = (sbatch: string[]) => makeProject().adHoc({ sbatch }).spec.sbatch;

  test.each([[['--qos=high']], [['--qos high']], [['-q high']], [['-qhigh']], [['--qos', 'high']], [['--qo="high"']]])(
    '%j is one word',
    (entries) => expect(words(entries)).toEqual(['--qos=high']),
  );

  test('values keep their spaces, and unknown long options pass', () => {
    expect(words(['--comment a b', '--nice -5', '--exclusive', '--container-image', 'x#y', '--site-flag'])).toEqual([
      '--comment=a b',
      '--nice=-5',
      '--exclusive',
      '--container-image=x#y',
      '--site-flag',
    ]);
  });

  test.each([
    ['-a 3-0', 'runs backwards'],
    ['-HW', '--wait does not work'],
    ['-J x', 'Use --name.'],
    ['--test-only', 'Use --dry-run.'],
    ['--output=x', 'one log'],
    ['--version', '--version does not work'],
    ['hetjob', 'needs a batch script'],
    ['qos=high', '"qos=high" is not an sbatch option.'],
    ['--qos', '--qos needs a value.'],
    ['--hold=1', '--hold takes no value.'],
    ['--qos=a --nice=1', 'holds several options'],
    ['--gpu=1', '--gpu is ambiguous.'],
  ])('refuses %s', (entry, message) => expect(refusal(() => words([entry]))).toContain(message));

  test('an option and a key for one resource follow the order of the layers', () => {
    const { adHoc } = makeProject({
      'sortie.toml': '[defaults]\ntime = "1h"\nsbatch = ["-p old", "--mem-per-cpu=1G"]',
    });
    expect(adHoc({ queue: 'new', memory: '1G', sbatch: ['-t 240'] }).spec).toMatchObject({
      queue: 'new',
      timeSeconds: undefined,
      sbatch: ['--time=240'],
    });
  });
});

describe('scripts', () => {
  test.each(Object.entries(SAVED_AS))('saved as %s', (_, save) => {
    const text = '#! /usr/bin/env bash \n\n# note\n#SBATCH --mem=4G\n#SBATCH -o logs/%x-%4j%%.out\necho é\n';
    expect(withScript(save(text), { command: ['a b'] }).script).toEqual({
      kind: 'script',
      file: 'job.sh',
      text,
      interpreter: ['/usr/bin/env', 'bash'],
      args: ['a b'],
      directives: ['--mem=4G'],
      output: 'logs/%x-%4j%%.out',
      path: 'job.sh',
      jobName: 'job.sh',
      declared: { jobName: 'job.sh' },
    });
  });

  test('other bytes are kept, a CR within a line too', () => {
    const bytes = Buffer.from("#!/bin/sh\necho \xe9 | tr -d '\r'\n", 'latin1');
    expect(bytesFromText(withScript(bytes).script.text)).toEqual(bytes);
  });

  test.each([
    ['-N2 -c 4 --ntasks-per-n 8', ['--nodes=2', '--cpus-per-task=4', '--ntasks-per-node=8']],
    ['--comment="a # b" # why', ['--comment=a # b']],
    ["--comment='it\\'s $HOME'", ["--comment=it's $HOME"]],
    ['--comment=a\\ b#c', ['--comment=a b']],
    ['--comment ""', ['--comment=']],
    ['--account= --partition=""', []],
    ['--parsable --exclusive=user', ['--exclusive=user']],
  ])('reads %s', (line, directives) => expect(withScript(header(line)).script.directives).toEqual(directives));

  test('name, time, partition and account become fields, and the last of each holds', () => {
    const { spec, script } = withScript(header('-J fit -t 5 -p a,b', '--account lab', '--time=90'));
    expect(spec).toMatchObject({ name: 'fit', timeSeconds: 5400, queue: 'a,b', account: 'lab' });
    expect(script.directives).toEqual([]);
  });

  test.each(['0', 'UNLIMITED'])('--time=%s stays a directive, and lifts the default limit', (time) => {
    const { spec, script } = withScript(header(`-t ${time}`), {}, '[defaults]\ntime = "1h"');
    expect([spec.timeSeconds, script.directives]).toEqual([undefined, [`--time=${time}`]]);
  });

  test('directives beat what is inherited', () => {
    const config = '[defaults]\ngpus = 1\nmemory = "1G"\ncpus = 2\nqueue = "d"\nsbatch = ["--qos=low", "--nice"]';
    const { spec } = withScript(header('--gpus-per-task=1 --mem-per-gpu=8G -p s -q high'), {}, config);
    expect(spec).toMatchObject({ gpus: undefined, memoryBytes: undefined, cpus: 2, queue: 's', sbatch: ['--nice'] });
  });

  test('a --gres without GPUs leaves the inherited ones', () => {
    expect(withScript(header('--gres=disk:9'), {}, '[defaults]\ngpus = 1').spec.gpus).toEqual({ count: 1 });
  });

  test('the job table and flags beat directives', () => {
    const content = header('-J s --gres=gpu:a100:2,disk:9 --mem-per-cpu=1G -N 2 -t 0 -n 4');
    const { spec, script } = withScript(content, { job: 'a', gpus: 0, time: '1m' }, '[jobs.a]\nmemory = "1G"');
    expect(script.directives).toEqual(['--gres=disk:9', '--nodes=2', '--ntasks=4']);
    expect(spec).toMatchObject({ name: 'a', gpus: undefined, memoryBytes: 2 ** 30, timeSeconds: 60 });
  });

  test('what is ignored is noted, once', () => {
    const { notes, script } = withScript('#SBATCH -e err\n  #SBATCH -N 2\n##SBATCH -H\nls\n#SBATCH -a 1\n#SBATCH -H');
    expect(script).toMatchObject({ interpreter: ['/bin/sh'], directives: [] });
    expect(notes).toEqual([
      'job.sh:2: #SBATCH lines that are indented are ignored, as in Slurm.',
      'job.sh:5: #SBATCH lines after the first command are ignored, as in Slurm.',
      'job.sh does not start with a #! line, so it runs under /bin/sh.',
    ]);
  });

  test.each([
    ['--array=0..9', '--array=0..9 is not a list of task ids'],
    ['--test-only', "sbatch's --test-only does not work"],
    ['--open-mode=new', '"new" is not a way to open a file.'],
    ['--export-file=vars', 'sbatch would read vars before the job has its files.'],
    ['--time=4h', '"4h" is not a Slurm time.'],
    ['--comment="a', 'A quote opens here'],
    ['--exclusive user', '"user" is not an sbatch option.'],
    ['–-mem=1G', '"–-mem=1G" is not an sbatch option.'],
  ])('refuses %s', (line, message) => {
    expect(refusal(() => withScript(header('-H', line)))).toContain(`job.sh:3: ${message}`);
  });

  test.each([
    ['#PBS -l select=2:ncpus=8:mpiprocs=2', ['--nodes=2', '--mincpus=8', '--ntasks-per-node=2', '--cpus-per-task=4']],
    [
      '#PBS -Vh -l nodes=2:ppn=4:gpus=1 -m ae',
      ['--hold', '--nodes=2', '--ntasks=8', '--gpus-per-node=1', '--mail-type=END,FAIL'],
    ],
    ['ls\n#PBS -W depend=afterok:1', ['--dependency=afterok:1']],
    ['#PBS -h\n#BSUB -n 2,4 -M 100 -x', ['--ntasks=4', '--mem-per-cpu=100K', '--exclusive']],
    ['#SBATCH --ignore-pbs\n#PBS -h', ['--ignore-pbs']],
    [`${'ls\n'.repeat(101)}#PBS -h`, []],
    ['#SLURM -H', ['--hold']],
    ['#SBATCH -W -Q --gres=gpu:1 --gres=gpu:2 --stepmgr -H', ['--gres=gpu:2', '--stepmgr', '--hold']],
  ])('reads the header %j as sbatch does', (lines, directives) => {
    expect(withScript(`#!/bin/sh\n${lines}\n`).script.directives).toEqual(directives);
  });

  test('a list of nodes in the project is read here', () => {
    const project = makeProject({ 'job.sh': header('-F good -x ./bad'), good: 'n1 # fast\nn[2-3]\n', bad: 'n4\n' });
    const { command } = project.resolve({ script: 'job.sh' }).spec;
    expect(command).toMatchObject({ directives: ['--nodelist=n1,n[2-3]', '--exclude=n4'] });
  });

  test("--chdir leads into the job's copy of the project, or to a whole path on the cluster", () => {
    const chdirOf = (folder: (project: string) => string) => {
      const { resolve, load } = makeProject({ 'sortie.toml': '' }, { cwd: 'sub' });
      const { project, cwd } = load();
      writeFileSync(join(cwd, 'job.sh'), header(`-D ${folder(project)}`));
      return (resolve({ script: 'job.sh' }).spec.command as BatchScript).chdir;
    };
    expect(['.', '../data', '/far'].map((folder) => chdirOf(() => folder))).toEqual([undefined, '../data', '/far']);
    expect(chdirOf((project) => `${project}/sub/runs`)).toBe('runs');
    expect(refusal(() => chdirOf(() => '../..'))).toContain('leads out of the project');
  });

  test('a script over 4 MiB is refused', () => {
    expect(refusal(() => withScript('#'.repeat(4 * 2 ** 20 + 1)))).toContain('larger than 4 MiB');
  });

  test("a table's script takes arguments at the root, and a flag's starts in the subfolder", () => {
    const config = '[jobs.a]\nscript = "job.sh"\nrun = ["1"]\n[jobs.b]\nrun = "make"';
    const { resolve } = makeProject({ 'job.sh': header(), 'sortie.toml': config }, { cwd: 'sub' });
    expect(resolve({ job: 'a' }).spec).toMatchObject({ subfolder: '', command: { args: ['1'] } });
    expect(resolve({ job: 'a', command: ['2'] }).spec.command).toMatchObject({ args: ['2'] });
    expect(resolve({ job: 'b', script: '../job.sh' }).spec).toMatchObject({ subfolder: 'sub', command: { args: [] } });
    expect(refusal(() => resolve({ script: '../job.sh', command: 'x' }))).toContain('cannot go with a script');
  });
});

test('all that only Slurm gives a script can be named elsewhere', () => {
  const { script } = withScript(header('-c 2 -i in -e err -D data', 'hetjob -n 4'));
  expect(slurmOnlyDirectives(script).join(' ')).toBe('--cpus-per-task=2 --input=in --error=err hetjob --ntasks=4');
});
