import { usageError } from '../errors.ts';
import { itemsOf, parseExactJson } from './exact-json.ts';
import { textOf, type Value } from './param-tree.ts';

/** `{{name|hydra}}` is the value in Hydra's override grammar. */
export const HYDRA_FILTER = '|hydra';

const WORD = /^[A-Za-z_][\w./-]*$/;
/** `nan` is not among them: JSON has no such number, so this text is how it travels. */
const KEYWORD = /^(true|false|null|inf)$/i;

/** The parameter that a placeholder names. */
export function keyOf(placeholder: string): string {
  return placeholder.endsWith(HYDRA_FILTER) ? placeholder.slice(0, -HYDRA_FILTER.length) : placeholder;
}

/** What fills a placeholder whose parameter has this value. */
export function textFor(placeholder: string, json: string): string {
  return placeholder.endsWith(HYDRA_FILTER) ? hydraText(json) : textOf(json);
}

export function hydraText(value: Value): string {
  if (value instanceof Map) return `{${[...value].map(([key, child]) => `${hydraKey(key)}:${hydraText(child)}`)}}`;
  if (value.startsWith('{')) return hydraText(parseExactJson(value));
  if (value.startsWith('[')) return `[${itemsOf(value).map(hydraText)}]`;
  if (!value.startsWith('"')) return value;
  const text = textOf(value);
  if (WORD.test(text) && !KEYWORD.test(text)) return text;
  // A backslash is special only before a quote, the closing one included.
  const escaped = text.replace(/(\\*)('|$)|\\+/g, (run, slashes, quote) =>
    quote === undefined ? run : `${slashes}${slashes}${quote && "\\'"}`,
  );
  return `'${escaped}'`;
}

export function hydraKey(key: string): string {
  if (/^[\w-]+(\.[\w-]+)*$/.test(key)) return key;
  throw usageError(
    `Hydra's command line cannot name the key ${JSON.stringify(key)}.`,
    'Use ASCII letters, digits, _ and -.',
  );
}
