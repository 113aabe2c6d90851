import { KEYS, RESOURCE_KEYS } from './job-keys.ts';
import { flagName, type Key } from './key.ts';
import type { JobRequest } from './request.ts';

/** A flag of `sortie run` that sets a field of the request. */
export interface JobFlag extends Pick<Key, 'short' | 'value' | 'help' | 'negation'> {
  field: string;
  /** Without its dashes. */
  name: string;
  isRepeatable: boolean;
  /** Whether it asks the cluster for something, and so holds for a load test's workloads too. */
  isResource: boolean;
}

const FLAGGED = Object.entries<Key>(KEYS).filter(([, { help }]) => help);

/** In the order of the help. */
export function jobFlags(): JobFlag[] {
  return FLAGGED.map(([field, key]) => {
    const { short, value, help, negation, read } = key;
    const [isRepeatable, isResource] = [Boolean(read.isPlural), field in RESOURCE_KEYS];
    return { field, name: flagName(field, key), short, value, help, negation, isRepeatable, isResource };
  });
}

/**
 * `typed` has what was typed for each flag, by its name or that in camel case: a word, a list of them if the flag is
 * repeatable, or a switch's state. Other flags are passed over.
 */
export function requestFromFlags(typed: object, env: NodeJS.ProcessEnv): JobRequest {
  const fields = Object.entries(typed).flatMap(([name, value]) => {
    const [field, key] = FLAGGED.find((row) => flagName(...row) === flagName(name, {})) ?? [];
    return key && value !== undefined ? [[field, key.parse?.(value, env) ?? value]] : [];
  });
  return Object.fromEntries(fields);
}
