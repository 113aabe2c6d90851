import { Input } from '../text/input.ts';
import type { Config } from './config.ts';
import { isJobKey, JOB_KEYS, type KEYS, SCALAR_JOB_KEYS } from './job-keys.ts';
import { flagName, snakeCase } from './key.ts';
import { type Layer, readLayer } from './layers.ts';

type Fields = { [Field in keyof typeof KEYS]?: (typeof KEYS)[Field]['read']['given'] };

/** What to run. Each field beats the configuration; `undefined` means "not given". Paths start from `cwd`. */
export interface JobRequest extends Omit<Fields, 'run' | 'secret' | 'needs' | 'inputs'> {
  /** The name of a `[jobs.NAME]` table to start from. */
  job?: string;
  /** An argv, which meets no shell, or a shell line. With a script, the argv is its arguments. */
  command?: string[] | string;
}

export function layerFromRequest(
  { cwd, env }: Config,
  { job: _job, set: _set, fresh: _fresh, command, ...options }: JobRequest,
): Layer {
  const values = Object.entries(options).map(([field, value]) => [snakeCase(field), value]);
  // A command line with nothing after `--` gives an empty list.
  if (!(Array.isArray(command) && command.length === 0) && command !== undefined) values.push(['run', command]);
  const describe = ([key = '', ...inner]: string[]) =>
    key === 'run' ? 'The command' : [`--${flagName(key, isJobKey(key) ? JOB_KEYS[key] : {})}`, ...inner].join(' ');
  const layer = readLayer(new Input(Object.fromEntries(values), { folder: cwd, env, describe }).entries(), 'job');
  const misplaced = layer.needs ?? layer.inputs;
  if (misplaced) throw misplaced.input.refuse('Only a job table can have this key.', 'Move it to [jobs.NAME].');
  return layer;
}

/** Only the variables of job keys are looked at, so those that sortie sets inside a job do no harm. */
export function layerFromVariables({ cwd, env }: Config): Layer {
  const describe = ([key = '']: string[]) => `SORTIE_${key.toUpperCase()}`;
  const values = SCALAR_JOB_KEYS.map((key) => [key, env[describe([key])] || undefined]);
  return readLayer(new Input(Object.fromEntries(values), { folder: cwd, env, describe }).entries(), 'job');
}
