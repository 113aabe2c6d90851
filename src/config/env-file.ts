import { usageError } from '../errors.ts';
import { readTextFile } from '../system/text-file.ts';
import { formatBytes } from '../text/format.ts';

const LIMIT_BYTES = 1024 ** 2;

// The grammar is python-dotenv's. Node's dotenv has other escapes and comments, and passes over lines that it cannot read.
const BLANK = /(?:\s+|#[^\n]*)*/y;
const NAME = /(?:export[^\S\n]+)?('[A-Za-z_]\w*'|[A-Za-z_]\w*)/y;
const EQUALS = /[^\S\n]*=/y;
const OPENING_QUOTE = /[^\S\n]*(["'])/y;
const REST_OF_SINGLE_QUOTED = /([^'\\]*(?:\\.[^'\\]*)*)'/sy;
const REST_OF_DOUBLE_QUOTED = /([^"\\]*(?:\\.[^"\\]*)*)"/sy;
const REST_OF_LINE = /[^\n]*/y;
const NOTHING_MORE = /^\s*(#|$)/;
/** A `${` that is no reference is matched too, so that no text is searched twice. */
const REFERENCE = /\$\{([^}:]*)(?:(?::-([^}]*))?(\})|:-[^}]*)?/g;

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** A name with no `=` has no value. */
type Assignment = [name: string, value: string | undefined];

/**
 * As python-dotenv's `dotenv_values`: `${NAME}` and `${NAME:-default}` come from earlier lines, and else from `env`.
 * Without `env`, references and backslashes stay as they are.
 */
export function readEnvFile(path: string, env?: NodeJS.ProcessEnv): Map<string, string> {
  if (!env) return withValues(assignmentsIn(path, { isLiteral: true }));
  const values = new Map<string, string | undefined>();
  let size = 0;
  const fill = (whole: string, name: string, fallback = '', closing?: string): string => {
    if (!closing) return whole;
    const value = (values.has(name) ? values.get(name) : Object.hasOwn(env, name) ? env[name] : fallback) ?? '';
    size += value.length;
    if (size <= LIMIT_BYTES) return value;
    throw usageError(`${path}: Its references expand to over ${formatBytes(LIMIT_BYTES)}.`, 'Use fewer of them.');
  };
  for (const [name, value] of assignmentsIn(path)) values.set(name, value?.replace(REFERENCE, fill));
  return withValues(values);
}

function withValues(assignments: Iterable<Assignment>): Map<string, string> {
  return new Map([...assignments].filter((each): each is [string, string] => each[1] !== undefined));
}

/** Any part of a line may be a secret, so no message quotes one. */
function assignmentsIn(path: string, { isLiteral = false } = {}): Assignment[] {
  const text = readTextFile(path, 'env file', LIMIT_BYTES).replaceAll('\r', '\n');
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
    if (!quote) return (take(REST_OF_LINE) ?? '').replace(/\s#.*/s, '').trim();
    const inside = take(quote === '"' ? REST_OF_DOUBLE_QUOTED : REST_OF_SINGLE_QUOTED);
    if (inside === undefined) refuse('A quote opens here and never closes.', 'Close it.');
    if (!NOTHING_MORE.test(take(REST_OF_LINE) ?? '')) {
      refuse('There is text after the closing quote.', 'Put the whole value in one pair of quotes.');
    }
    if (isLiteral) return inside;
    return inside.replace(quote === '"' ? /\\([\\'"abfnrtv])/g : /\\([\\'])/g, (_, sign) => ESCAPES[sign] ?? sign);
  }

  const assignments: Assignment[] = [];
  for (take(BLANK); at < text.length; take(BLANK)) {
    const name = take(NAME)?.replaceAll("'", '');
    if (name && take(EQUALS)) assignments.push([name, value()]);
    else if (name && NOTHING_MORE.test(take(REST_OF_LINE) ?? '')) assignments.push([name, undefined]);
    else {
      refuse(
        'This line is not NAME=value.',
        'A name has letters, digits and _, and no digit first. A value of several lines needs quotes.',
      );
    }
  }
  return assignments;
}
