import type { SlurmCluster } from '../../../model/cluster.ts';
import { arrayName } from '../../../model/native-name.ts';
import type { Submission } from '../../../model/run.ts';
import { taskCount } from '../../../model/sweep.ts';
import { assignments, expandingWord, quote } from '../../../text/shell-words.ts';
import { isCutIntoArrays } from '../arrays.ts';
import type { Request } from '../dialect.ts';
import { planSbatch, sendFunction } from './plan.ts';

/** Slurm would read these as the start of a pattern in the path of the job's output. */
const CHECK_ROOT = `case $root in *[%\\\\]*) fail "Slurm cannot write to $root." "Set a root without % or \\\\." ;; esac\n`;

export function renderRequest(cluster: SlurmCluster, job: Submission): Request {
  const { spec } = job;
  const plan = planSbatch(cluster, job);
  const { words, files, launcher, dependency, header, entry, start, container } = plan;
  const dir = expandingWord(`${cluster.root}/jobs/${job.id}`);
  const directives = spec.command.kind === 'script' ? `# The head of the file that sbatch reads\n${header}\n` : '';
  const opening = entry ? `${entry.functions}open_entry 0 ${start.join(' ')}\n` : '';
  const after = isCutIntoArrays(spec) ? assignments({ after: dependency }) : '';
  return {
    text: `# On ${cluster.name}\ndir=${dir}\n${isCutIntoArrays(spec) ? arrayLines(job, dependency) : ''}sbatch ${words.join(' \\\n  ')}\n\n${directives}# $dir/command.sh, which the runner starts${launcher && ` through: ${launcher}`}\n${files['command.sh']}`,
    notes: spec.memoryBytes && cluster.memoryFlag === 'none' ? [`${cluster.name} sets a job's memory itself.`] : [],
    files,
    before: CHECK_ROOT + (container?.locate ?? ''),
    sending: `${opening}${after}${sendFunction(plan, words)}mark variables \${sbatch_variables-}\n`,
  };
}

/** sbatch reads a script from stdin in place of the runner. */
export function dryRunScript(cluster: SlurmCluster, job: Submission): string {
  const { optionWords, header, overruled } = planSbatch(cluster, job);
  const call = `printf %s ${quote(header)} | sbatch --test-only ${optionWords.join(' ')}`;
  return `unset ${overruled.join(' ')}\ndir=$root name=sortie array=0 dependency= top= stdout= guard=\nsend() { ${call}; }\n`;
}

/** What `send_array` sets for the first call. */
function arrayLines({ id, spec }: Submission, dependency: string): string {
  const last = taskCount(spec) - 1;
  const array = `0-${last}${spec.sweep?.maxParallel ? `%${spec.sweep.maxParallel}` : ''}`;
  const variables = assignments({ name: arrayName(id, { first: 0, last }), array, first: 0, dependency });
  return `# If Slurm refuses an array of this size, the tasks go in several.\n${variables}`;
}
