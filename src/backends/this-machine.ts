import { localShell } from '../transport/local.ts';
import type { Place } from './place.ts';

const NAME = 'this machine';

export function thisMachine(path: string, env: NodeJS.ProcessEnv): Place {
  return { name: NAME, path, shell: localShell(NAME, env) };
}
