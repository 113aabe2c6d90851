import { shortHash } from '../job/id.ts';
import type { Submission } from '../job/record.ts';
import { quote } from '../job/shell-words.ts';
import environment from './environment.sh?raw';
import python from './python.sh?raw';
import sitecustomize from './sitecustomize.py?raw';

/** Names all that the client knows to go into `prepare`. The cluster tells apart builds that differ in more. */
export function environmentHash({ project, spec, prepareDigests }: Submission): string | undefined {
  const { prepare, setup, env, paths, image, binds, containerOptions } = spec;
  const sorted = (table: Record<string, string>): string[][] => Object.entries(table).sort();
  return (
    prepare &&
    shortHash(project, prepare, prepareDigests, setup, sorted(env), sorted(paths), image, binds, containerOptions)
  );
}

/** The files that keep an environment from supplying old code. Under `sync = "none"` the job has no code of its own. */
export function environmentFiles({ spec }: Submission): Record<string, string> {
  return {
    ...(spec.prepare && { 'environment.sh': environment }),
    ...(spec.sync !== 'none' && { 'python.sh': `sortie_sitecustomize=${quote(sitecustomize)}\n${python}` }),
  };
}
