import { shortHash } from '../model/id.ts';
import type { Submission } from '../model/run.ts';
import { idsIn } from '../model/sweep.ts';

/**
 * Shell text that gives a task of an array Slurm's variables. They are set on Slurm too, as a rerun or a resubmitted
 * attempt is a smaller array there, and a script may take its share of the work by the count.
 */
export function arrayExports({ id, cluster, spec }: Submission): string | undefined {
  const written = spec.sweep?.array?.ids;
  if (written === undefined) return undefined;
  const ids = idsIn(written);
  // Slurm gives the first step that the list has.
  const step = Number(/:(\d+)/.exec(written)?.[1] ?? 1);
  const values = { ID: `\${sortie_dir##*.}`, COUNT: ids.length, MIN: ids[0], MAX: ids.at(-1), STEP: step };
  const ofTask = Object.entries(values).map(([name, value]) => ` SLURM_ARRAY_TASK_${name}=${value}`);
  const number = Number.parseInt(shortHash(id).slice(0, 6), 16) + 1;
  return `export${ofTask.join('')}${cluster.type === 'slurm' ? '' : ` SLURM_ARRAY_JOB_ID=${number}`}`;
}
