/** The part of Hydra's override grammar that a sweep's values may use. */
import { usageError } from '../../errors.ts';
import { JsonError, parseExactJson } from '../../text/exact-json.ts';
import { DEEPEST, listOfValues, type Value } from '../../text/param-tree.ts';
import { INFINITY, numberFromFile, valueFromText } from '../../text/param-values.ts';
import { halfOpenRange, type Range } from './range.ts';

const FUNCTIONS = 'range|choice|interval|glob|sort|shuffle|tag|int|float|str|bool|json_str|extend_list';
const CALL = new RegExp(String.raw`^(${FUNCTIONS})\s*\((.*)\)$`, 's');
/** A single quote opens a string only at a value's start, so that "it's" stays a word. */
const TOKEN = /"(?:[^"\\]|\\.)*"|(?<=(?:^|[,[(:])\s{0,9})'(?:[^'\\]|\\.)*'|./gs;
const SINGLE_QUOTED = /^'((?:[^'\\]|\\.)*)'$/s;
const PYTHON_NUMBER = /^[-+]?((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)([eE][-+]?\d(_?\d)*)?$/;
const AS_TEXT = 'If it is text, put it in double quotes.';

/** A comma inside brackets or quotes belongs to its value. */
export function splitItems(text: string): string[] {
  const items = [''];
  let depth = 0;
  // A value such as "f(x" has always been text.
  const [opening, closing] = text.split('(').length === text.split(')').length ? ['[{(', ']})'] : ['[{', ']}'];
  for (const [token] of text.matchAll(TOKEN)) {
    if (opening.includes(token) && ++depth > DEEPEST) throw usageError('The brackets are nested too deep.', AS_TEXT);
    if (closing.includes(token) && depth > 0) depth--;
    if (token !== ',' || depth > 0) items[items.length - 1] += token;
    else if (items.at(-1)?.endsWith('\\')) throw usageError('A backslash does not escape a comma.', AS_TEXT);
    else items.push('');
  }
  if (depth > 0) throw usageError('A bracket opens and never closes.', 'Close it, or put its value in double quotes.');
  return items.map((item) => item.trim());
}

/** The values of `range(...)` or `choice(...)`. Gives `undefined` for an item that calls nothing. */
export function parseCall(item: string, forHydra: boolean): Value[] | Range | undefined {
  const [, name, inside = ''] = CALL.exec(item) ?? [];
  if (name !== 'range' && name !== 'choice') return undefined;
  const operands = splitItems(inside);
  if (operands.some((operand) => /^(\w+\s*=|$)/.test(operand)))
    throw usageError(`${item} has a named or an empty argument.`, 'Write range(START,STOP,STEP) or choice(a,b).');
  if (name === 'choice') return operands.map((operand) => parseItem(operand, forHydra));
  const numbers = operands.map((operand) => (PYTHON_NUMBER.test(operand) ? numberFromFile(operand) : ''));
  return halfOpenRange(item, numbers);
}

/** One value. `forHydra` also takes Python's spellings of numbers, which for other programs are text. */
export function parseItem(item: string, forHydra: boolean): Value {
  const call = CALL.exec(item)?.[1];
  if (call) throw usageError(`sortie does not read Hydra's ${call}() here.`, `List the values. ${AS_TEXT}`);
  const quoted = SINGLE_QUOTED.exec(item)?.[1];
  if (quoted !== undefined) return JSON.stringify(quoted.replace(/\\+('|$)|\\+/g, unescaped));
  if (/^\[.*\]$|^\{.*\}$/s.test(item)) return container(item, forHydra);
  if (/^[^"].*,.*\)|^\(.*,/s.test(item) && item.includes('('))
    throw usageError(`${item} has a comma in parentheses.`, `Write a list like [1,2]. ${AS_TEXT}`);
  if (!forHydra) return valueFromText(item);
  if (/^(true|false|null)$/i.test(item)) return item.toLowerCase();
  if (/^[-+]?inf$/i.test(item)) return item.replace(/\+?inf/i, INFINITY);
  return PYTHON_NUMBER.test(item) ? numberFromFile(item) : valueFromText(item);
}

/** Backslashes are doubled only before a quote. */
function unescaped(run: string, quote: string | undefined): string {
  return quote === undefined ? run : '\\'.repeat((run.length - quote.length) >> 1) + quote;
}

function container(item: string, forHydra: boolean): Value {
  try {
    return parseExactJson(item);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
  }
  const entries = splitItems(item.slice(1, -1));
  if (entries.includes('')) throw usageError(`${item} has an empty value.`, AS_TEXT);
  if (item.startsWith('[')) return listOfValues(entries.map((entry) => parseItem(entry, forHydra)));
  const pairs = entries.map((entry): [string, Value] => {
    const [, key, text] = /^([\w.-]+)\s*:\s*(.+)$/s.exec(entry) ?? [];
    if (key && text) return [key, parseItem(text, forHydra)];
    throw usageError(`${item} is not a table like {a: 1}.`, AS_TEXT);
  });
  return new Map(pairs);
}
