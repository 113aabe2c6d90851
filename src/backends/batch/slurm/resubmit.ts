import type { SlurmCluster } from '../../../model/cluster.ts';
import { arrayName } from '../../../model/native-name.ts';
import type { JobSpec } from '../../../model/spec.ts';
import { isArray, positionOf } from '../../../model/sweep.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { assignments } from '../../../text/shell-words.ts';
import { compact } from '../../../transport/shell.ts';
import { lastLiveArray } from '../arrays.ts';
import type { Owed } from '../dialect.ts';
import { FIND_SLURM } from './commands.ts';
import { withHeader } from './header.ts';
import { DEPENDENCY, planSbatch, sendFunction } from './plan.ts';
import resubmit from './resubmit.sh?raw';
import takeOver from './take-over.sh?raw';

/** What held back the first attempt has been met. */
const isMet = (word: string): boolean => /^--(dependency=|hold$)/.test(word);

/** Submits a job's next attempt as a new Slurm job in the same folder. A task goes as an array of one. */
export function resubmitScript(cluster: SlurmCluster, owed: Owed, isRemote: boolean): string {
  const { job, attempts, nativeId } = owed;
  const next = { ...job, id: sweepIdOf(job.id), after: undefined, spec: withoutConditions(job.spec) };
  const { optionWords, header, entry, overruled } = planSbatch(cluster, next);
  const position = job.task === undefined ? 0 : positionOf(job.spec, job.task);
  const variables = {
    own_id: job.id,
    attempts,
    last_owner: nativeId,
    needs_secrets: job.spec.secretNames.length > 0,
    is_remote: isRemote,
    index: job.task === undefined ? '' : isArray(job.spec) ? job.task : 0,
    array_name: job.task === undefined ? '' : arrayName(sweepIdOf(job.id), { first: position, last: position }),
    last_array: job.spec.sweep?.maxParallel ? (lastLiveArray(job) ?? job.placement)?.nativeId.split('_')[0] : undefined,
    take_over: withHeader(header, takeOver),
  };
  return [
    assignments(variables),
    `find_slurm() {\n${FIND_SLURM}}\n`,
    sendFunction({ overruled, entry }, isArray(job.spec) ? [...optionWords, DEPENDENCY] : optionWords),
    entry ? entry.functions : 'header=\n',
    compact(resubmit),
  ].join('');
}

function withoutConditions(spec: JobSpec): JobSpec {
  const { command, sbatch } = spec;
  const unmet = (words: string[]): string[] => words.filter((word) => !isMet(word));
  const directives = command.kind === 'script' ? { directives: unmet(command.directives) } : {};
  return { ...spec, command: { ...command, ...directives }, sbatch: unmet(sbatch) };
}
