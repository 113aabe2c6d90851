import type { Input } from '../../text/input.ts';
import { oneOrMore, SCALAR } from '../../text/json-schema.ts';
import { type Reader, text, withSchema } from '../../text/readers.ts';
import { parseOptions, type SbatchOption } from './options.ts';
import { refuseIfHarmful } from './refusals.ts';

/** Each entry is one option, or the value of the option before it. */
export const sbatchEntries: Reader<SbatchOption[], string[]> = withSchema(oneOrMore(SCALAR), readEntries, true);

function readEntries(input: Input): SbatchOption[] {
  const words = input.items().flatMap(wordsOf);
  return input.blame(() => {
    const options = parseOptions(words);
    options.forEach(refuseIfHarmful);
    return options;
  });
}

function wordsOf(entry: Input): string[] {
  const written = text(entry).trim();
  const [, long, short, rest] = /^(?:(--[\w-]+)(?:\s*=\s*|\s+)|(-[A-Za-z])\s+)(.+)$/s.exec(written) ?? [];
  if (rest === undefined) return [written];
  // Entries are often copied from a script, quotes and all.
  const quoted = /^"([^"]*)"$|^'([^']*)'$/.exec(rest);
  if (!quoted && /(^|\s)--[a-z]|\s-[A-Za-z]/.test(rest)) {
    throw entry.refuse(`${JSON.stringify(written)} holds several options.`, 'Give each one on its own.');
  }
  const value = quoted ? rest.slice(1, -1) : rest;
  return short ? [short, value] : [`${long}=${value}`];
}
