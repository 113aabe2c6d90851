import type { SlurmCluster } from '../../model/cluster.ts';
import type { JobSpec } from '../../model/spec.ts';
import { isArray } from '../../model/sweep.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { compact } from '../../transport/shell.ts';
import { expandedAssignment, type Root, rootScript } from '../folder/root.ts';
import { arrayName } from './arrays.ts';
import { withHeader } from './header.ts';
import type { Owed } from './owed-attempts.ts';
import { planSbatch } from './plan.ts';
import resubmit from './resubmit.sh?raw';
import { CANCEL_FUNCTIONS, FIND_SLURM, NEED_LOGIN } from './scripts.ts';
import takeOver from './take-over.sh?raw';

/** What held back the first attempt has been met. */
const isMet = (word: string): boolean => /^--(dependency=|hold$)/.test(word);

const DEPENDENCY = `\${dependency:+"--dependency=$dependency"}`;

/** Submits a job's next attempt as a new Slurm job in the same folder. A task goes as an array of one. */
export function resubmitScript(cluster: SlurmCluster, root: Root, owed: Owed, isRemote: boolean): string {
  const { job, attempts, nativeId } = owed;
  const next = { ...job, id: sweepIdOf(job.id), after: undefined, spec: withoutConditions(job.spec) };
  const { optionWords, header, entry, overruled } = planSbatch(cluster, next);
  const variables = {
    id: sweepIdOf(job.id),
    own_id: job.id,
    attempts,
    last_owner: nativeId,
    needs_secrets: job.spec.secretNames.length > 0,
    is_remote: isRemote,
    index: job.task === undefined ? '' : isArray(job.spec) ? job.task : 0,
    array_name: job.task === undefined ? '' : arrayName(sweepIdOf(job.id), { first: job.task, last: job.task }),
    last_array: job.spec.sweep?.maxParallel
      ? (job.placement?.arrays?.at(-1) ?? job.placement)?.nativeId.split('_')[0]
      : undefined,
    overruled: overruled.join(' '),
    take_over: withHeader(header, takeOver),
  };
  return [
    `${rootScript(root, job, variables)}need_root\n`,
    expandedAssignment('submit_dir', cluster.submitDir),
    FIND_SLURM,
    NEED_LOGIN,
    `find_slurm() {\n${FIND_SLURM}}\n`,
    CANCEL_FUNCTIONS,
    `send() { sbatch ${optionWords.join(' ')}${isArray(job.spec) ? ` ${DEPENDENCY}` : ''} "$@"; }\n`,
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
