import type { JobRecord } from '../../job/record.ts';
import { quote } from '../../job/shell-words.ts';
import { isFinal } from '../../job/status.ts';
import { ask } from '../../transport/shell.ts';
import type { Observation } from '../backend.ts';
import type { Root } from './root.ts';

/** A job that was killed, or never started, could not remove its own secrets. The query that finds it over does. */
export async function removeLeftSecrets(
  root: Root,
  jobs: JobRecord[],
  observations: Observation[],
  signal?: AbortSignal,
): Promise<void> {
  const lines = jobs.flatMap(({ id, spec, status, placement }, index) => {
    const seen = observations[index] as Observation;
    const folder = (seen.placement ?? placement)?.root;
    const hasJustEnded = !isFinal(status.state) && isFinal(seen.status.state);
    const hasSecrets = spec.secretNames.length > 0 || spec.secretsFrom;
    return folder && hasJustEnded && hasSecrets ? [`rm -f ${quote(`${folder}/jobs/${id}`)}/secrets*.sh\n`] : [];
  });
  if (lines.length) await ask(await root.shell(), { script: `${lines.join('')}true`, signal });
}
