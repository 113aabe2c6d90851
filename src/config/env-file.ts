import { usageError } from '../job/errors.ts';
import { readTextFile } from './text-file.ts';

const LIMIT_BYTES = 1024 ** 2;

const BLANK = /(?:\s+|#[^\n]*)*/y;
const NAME_AND_EQUALS = /(?:export[^\S\n]+)?([A-Za-z_]\w*)[^\S\n]*=/y;
const OPENING_QUOTE = /[^\S\n]*(["'])/y;
const REST_OF_SINGLE_QUOTED = /([^']*)'/y;
const REST_OF_DOUBLE_QUOTED = /((?:[^"\\]|\\[\s\S])*)"/y;
const REST_OF_LINE = /[^\n]*/y;

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '\n': '' };

export function readEnvFile(path: string): Map<string, string> {
  return parseEnvFile(readTextFile(path, 'env file', LIMIT_BYTES).replaceAll('\r', '\n'), path);
}

/** Any part of a line may be a secret, so no message quotes one. */
function parseEnvFile(text: string, path: string): Map<string, string> {
  let at = 0;

  function take(pattern: RegExp): string | undefined {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    at += match?.[0].length ?? 0;
    return match?.at(-1);
  }

  function refuse(cause: string, fix: string): never {
    throw usageError(`${path}:${text.slice(0, at).split('\n').length}: ${cause}`, fix);
  }

  function value(): string {
    const quote = take(OPENING_QUOTE);
    if (!quote) return (take(REST_OF_LINE) ?? '').replace(/[ \t]#.*/s, '').trim();
    const inside = take(quote === '"' ? REST_OF_DOUBLE_QUOTED : REST_OF_SINGLE_QUOTED);
    if (inside === undefined) refuse('A quote opens here and never closes.', 'Close it.');
    if (!/^\s*(#|$)/.test(take(REST_OF_LINE) ?? '')) {
      refuse('There is text after the closing quote.', 'Put the whole value in one pair of quotes.');
    }
    return quote === '"' ? inside.replace(/\\([nrt\n"\\$`])/g, (_, letter) => ESCAPES[letter] ?? letter) : inside;
  }

  const variables = new Map<string, string>();
  for (take(BLANK); at < text.length; take(BLANK)) {
    const name = take(NAME_AND_EQUALS);
    if (name === undefined) {
      refuse(
        'This line is not NAME=value.',
        'A name has letters, digits and _, and no digit first. A value of several lines needs quotes.',
      );
    }
    variables.set(name, value());
  }
  return variables;
}
