import { usageError } from '../../errors.ts';
import { localPath } from '../../text/paths.ts';
import { nearest } from '../../text/suggest.ts';
import { badFlags, type CommandLine, flagOf, keysOfFlags } from './command-line.ts';
import {
  askConfigClass,
  type Checkout,
  CONFIG_PY,
  type Refusal,
  type Reply,
  type Request,
  type Resolved,
} from './config-class.ts';
import { ConfigFile, type Given } from './config-file.ts';
import { type Known, knownOf } from './known.ts';
import { variableFor, variableNotes } from './variables.ts';

export interface Settings extends Omit<Resolved, 'values'> {
  known: Known;
  notes: string[];
}

export function resolveSettings(
  { args, configFile }: Pick<CommandLine, 'args' | 'configFile'>,
  fields: string[],
  checkout: Checkout,
): Settings {
  const { cwd, env } = checkout;
  const path = configFile ?? env.SUBMIT_CONFIG_FILE;
  const given = { args, file: path ? new ConfigFile(localPath(path, cwd, env)) : undefined };
  return settingsOf(given, askConfigClass({ runs: [runOf(given)], fields, help: false }, checkout), 0, env);
}

export function runOf({ args, file }: Given): Request['runs'][number] {
  return { args, file: file?.json ?? '{}' };
}

/** `index` is the place of `given` among the request's runs. */
export function settingsOf(given: Given, reply: Reply, index: number, env: NodeJS.ProcessEnv): Settings {
  const result = reply.results[index] as Resolved | Refusal;
  if ('refusal' in result) throw errorOf(result, given, reply.keys, env);
  const { configJson, fields, values } = result;
  return { configJson, fields, known: knownOf(values), notes: variableNotes(given, reply, env) };
}

function errorOf(refusal: Refusal, given: Given, keys: string[], env: NodeJS.ProcessEnv): Error {
  if ('detail' in refusal) {
    if (refusal.refusal === 'flags') return badFlags(refusal.detail, given.args, keys);
    return usageError(`maester: ${refusal.detail}.`, 'Write a list or a table as JSON.');
  }
  if (refusal.refusal === 'unwritable') {
    const lines = refusal.faults.map(({ path, message }) => `\n${path.join('.')}: ${message}`);
    return usageError(
      `maester: The trainer could not load these settings from config.json:${lines.join('')}`,
      `Give a value that JSON can hold, or in ${CONFIG_PY} give the key a serializer and a validator.`,
    );
  }
  const lines = refusal.faults.map(({ path, type, message }) => {
    const where = originOf(path, given, env);
    if (type !== 'extra_forbidden') return `${where}: ${message}.`;
    const close = nearest(path.join('.'), keys);
    return `${where}: There is no such key.${close ? ` Did you mean ${close}?` : ''}`;
  });
  return usageError(lines.join('\n'), `The keys and their types are those of ${CONFIG_PY}.`);
}

/** A path may go on past its key, into a list or to a member of a union. */
function originOf(path: string[], { args, file }: Given, env: NodeJS.ProcessEnv): string {
  for (let length = path.length; length > 0; length--) {
    const key = path.slice(0, length).join('.');
    const origin = keysOfFlags(args).includes(key) ? flagOf(key) : (file?.entry(key)?.where ?? variableFor(key, env));
    if (origin) return [origin, path.slice(length).join('.')].filter(Boolean).join(': ');
  }
  return [CONFIG_PY, path.join('.')].filter(Boolean).join(': ');
}
