import { nearest } from '../../text/suggest.ts';
import { flagOf, keysOfFlags } from './command-line.ts';
import type { Reply } from './config-class.ts';
import type { Given } from './config-file.ts';

/** The name under which the variable for a dotted key is set, in any case. */
export function variableFor(key: string, env: NodeJS.ProcessEnv): string | undefined {
  return Object.keys(env).find((name) => name.toUpperCase() === nameOf(key));
}

/** A sentence for each variable that looks like a setting and has no effect. */
export function variableNotes({ args, file }: Given, { keys, ignored }: Reply, env: NodeJS.ProcessEnv): string[] {
  const flagged = keysOfFlags(args);
  const leaves = keys.filter((key) => !keys.some((other) => other.startsWith(`${key}.`)));
  const prefixed = Object.keys(env).filter((name) => /^SUBMIT_/i.test(name) && name !== 'SUBMIT_CONFIG_FILE');
  const ofPrefixed = prefixed.sort().flatMap((name) => {
    const key = keys.find((each) => nameOf(each) === name.toUpperCase());
    if (key) {
      const entry = leaves.includes(key) && !flagged.includes(key) ? file?.entry(key) : undefined;
      if (!entry || String(entry.written ?? entry.value) === env[name]) return [];
      return `${name} has no effect, as ${file?.path} sets ${key}. ${flagOf(key)} beats both.`;
    }
    // The entries of a dict are not keys.
    if (leaves.some((leaf) => name.toUpperCase().startsWith(`${nameOf(leaf)}__`))) return [];
    const close = nearest(name, keys.map(nameOf));
    return `${name} names no key, and has no effect.${close ? ` Did you mean ${close}?` : ''}`;
  });
  // One that is named like a key of the top level, such as TIME, never set it.
  const ofBare = ignored.flatMap((name) => {
    const key = keys.find((each) => each.toLowerCase().endsWith(`.${name.toLowerCase()}`));
    return key ? `${name} has no effect on ${key}. Give ${flagOf(key)}, or set ${nameOf(key)}.` : [];
  });
  return [...ofPrefixed, ...ofBare];
}

function nameOf(key: string): string {
  return `SUBMIT_${key.replaceAll('.', '__').toUpperCase()}`;
}
