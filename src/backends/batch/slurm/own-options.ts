import { usageError } from '../../../errors.ts';
import { mostAttempts } from '../../../model/attempts.ts';
import type { JobSpec } from '../../../model/spec.ts';

/** The options that the user gave sbatch, in a script or otherwise. */
export function ownOptions({ command, sbatch }: JobSpec): string[] {
  return [...(command.kind === 'script' ? command.directives : []), ...sbatch];
}

export function mayRequeue(spec: JobSpec): boolean {
  const own = ownOptions(spec).findLast((word) => /^--(no-)?requeue$/.test(word));
  if (mostAttempts(spec) && own === '--no-requeue')
    throw usageError(
      'On Slurm, --requeue and --retries work by requeueing the job.',
      "Take out sbatch's --no-requeue.",
    );
  // A script has the site's default, which is most often to allow it.
  if (spec.command.kind === 'script') return own !== '--no-requeue';
  return own === '--requeue' || mostAttempts(spec) !== undefined;
}

/** slurmstepd logs such a warning in the very words of a cancel. */
export function isWarnedByTerm(spec: JobSpec): boolean {
  return ownOptions(spec).some((word) => /^--signal=(\w+:)?((sig)?term|15)(@|$)/i.test(word));
}

/** Whether a script has asked for TERM as its shell's warning, and has a trap for it. */
export function trapsOwnTerm(spec: JobSpec): boolean {
  const isForShell = ownOptions(spec).some((word) => /^--signal=R?BR?:((sig)?term|15)(@|$)/i.test(word));
  return isForShell && spec.command.kind === 'script' && /\btrap\s.*\s((SIG)?TERM|15)\b/s.test(spec.command.text);
}

/** Without `B`, Slurm signals only what srun started. The runner passes the signal on. */
export function signalForRunner(word: string): string {
  return word.replace(/^--signal=(?:(R):)?(?![RB]*:)/i, (_, reservation = '') => `--signal=${reservation}B:`);
}
