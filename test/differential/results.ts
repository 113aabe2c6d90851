import { readFileSync } from 'node:fs';

/** What one run of a script has left. */
export interface Result {
  nativeId: string;
  /** The folder that it ran in, as the cluster sees it. */
  project: string;
  status: number;
  files: Record<string, string>;
}

const DOCS = readFileSync(new URL('../../docs/scripts.md', import.meta.url), 'utf8');

/** The only differences that pass: the variables in the first column of the manual's table. */
const EXCEPTIONS = anyOf(
  (DOCS.split('\n## Differences from sbatch\n')[1]?.split('\n## ')[0]?.split('\n') ?? [])
    .filter((line) => line.startsWith('|'))
    .flatMap((row) => row.split('|')[1].match(/(?<=`)[A-Z_][A-Z0-9_]*\*?(?=`)/g) ?? []),
);

/** These have other values in any two runs by sbatch, so they need only be there. */
const OF_ONE_RUN = anyOf(
  `SLURM_TASK_PID SLURM_JOB_START_TIME SLURM_JOB_END_TIME SLURM_JOB_GPUS SLURM_JOB_ID*_GROUP_1
  SLURM_SRUN_COMM_PORT SLURM_STEP_LAUNCHER_PORT SLURM_PMI2_* PMI_FD PMI_JOBID SSH_CONNECTION`.split(/\s+/),
);

/** The table's row on Slurm's own messages. */
const SLURMS_MESSAGE = /^slurmstepd\S*: .*\n/gm;

function anyOf(names: string[]): RegExp {
  return new RegExp(`^(${names.join('|').replaceAll('*', '.*')})$`);
}

/** A result without what Slurm chose for that run: its id, folder, nodes and GPUs. */
export function comparable({ nativeId, project, status, files }: Result) {
  const general = (text: string): string =>
    text
      .replaceAll(project, 'PROJECT')
      .replace(SLURMS_MESSAGE, '')
      .replaceAll(nativeId, 'ID')
      .replace(/-n(\d|\[[-\d,]+\])/g, '-NODE');
  const entries = Object.entries(files).map(([path, text]) => [general(path), general(text)]);
  const isEnvironment = ([path]: string[]): boolean => path.endsWith('.env');
  return {
    status,
    files: Object.fromEntries(entries.filter((entry) => !isEnvironment(entry))),
    variables: Object.fromEntries(entries.filter(isEnvironment).map(([path, text]) => [path, variablesIn(text)])),
  };
}

function variablesIn(text: string): Record<string, string> {
  const pairs = text.split('\0').flatMap((line) => (line ? [line.split(/=(.*)/s) as [string, string]] : []));
  // An array's tasks, and a job that the script has submitted, have ids of their own.
  const hasOwnId = /(^|\0)(SLURM_ARRAY_TASK_ID|LINK)=/.test(text);
  const general = (name: string, value: string): string =>
    OF_ONE_RUN.test(name) || (hasOwnId && /^SLURM_JOB_?ID$/.test(name))
      ? 'set'
      : /_DEVICES$|_ORDINAL$|_MASK$/.test(name)
        ? value.replace(/\d/g, 'N')
        : value;
  return Object.fromEntries(
    pairs.filter(([name]) => !EXCEPTIONS.test(name)).map(([name, value]) => [name, general(name, value)]),
  );
}
