import { hasRanks } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import { quote } from '../../text/shell-words.ts';
import accelerate from './accelerate.py?raw';
import install from './install.sh?raw';
import jax from './jax.py?raw';
import lightning from './lightning.py?raw';
import sitecustomize from './sitecustomize.py?raw';

const ADAPTERS = {
  'sortie_accelerate.py': accelerate,
  'sortie_jax.py': jax,
  'sortie_lightning.py': lightning,
  'sitecustomize.py': sitecustomize,
};

/** The file that fits Python's frameworks to a job with ranks or with attempts. A batch script runs as under sbatch. */
export function frameworkFiles(job: Submission): Record<string, string> {
  const { command, requeue } = job.spec;
  if (command.kind === 'script' || !(hasRanks(job) || requeue)) return {};
  const calls = Object.entries(ADAPTERS).map(([name, text]) => `sortie_adapter ${name} ${quote(text)}\n`);
  const resuming = requeue
    ? `export SORTIE_RESUME_DIR="$PWD/lightning-resume" SORTIE_RESUME_SIGNAL=${quote(requeue.warnSignal)}\n`
    : 'unset SORTIE_RESUME_DIR\n';
  return { 'frameworks.sh': install + calls.join('') + resuming };
}
