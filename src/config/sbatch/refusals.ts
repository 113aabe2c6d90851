import { usageError } from '../../errors.ts';
import { parseArray } from '../params/array.ts';
import type { SbatchOption } from './options.ts';

const ONE_LOG = 'Both streams go to one log: see sortie logs. A batch script may have this as an #SBATCH line.';
const SUBMITS_NOTHING = 'Remove it: sbatch would submit nothing.';

/** Options that would break sortie's hold on a job, each with the way to get what it is for. */
const INSTEAD = new Map([
  ['chdir', 'The job starts in its copy of the project. To run in a folder on the cluster, use --workdir.'],
  ['wait', 'Remove it: sortie run waits unless it is given --detach.'],
  ['test-only', 'Use --dry-run.'],
  ['wrap', 'Put the command after --.'],
  ['quiet', "Remove it: sortie needs sbatch's reply."],
  ['parsable', 'Remove it: sortie run --detach prints the id alone.'],
  ['job-name', 'Use --name.'],
  ['output', ONE_LOG],
  ['error', ONE_LOG],
  ['open-mode', ONE_LOG],
  ['help', SUBMITS_NOTHING],
  ['usage', SUBMITS_NOTHING],
  ['version', SUBMITS_NOTHING],
]);

export function refuseIfHarmful({ name, value = '' }: SbatchOption): void {
  if (name === 'array') parseArray(value);
  const instead = INSTEAD.get(name);
  if (instead) throw usageError(`sbatch's --${name} does not work with sortie.`, instead);
}
