import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import type { JobSpec } from '../../model/spec.ts';
import { ownOptions } from './signals.ts';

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
