import type * as Jsonc from 'jsonc-parser';
import { lazy } from './lazy.ts';
import { DEEPEST, listOfValues, type Table, type Value } from './param-tree.ts';

// Not an import, which every start of sortie would pay for.
const jsonc = lazy((): typeof Jsonc => require('jsonc-parser'));

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

const EXPECTED: Record<string, string> = {
  PropertyNameExpected: 'a key in double quotes',
  ColonExpected: 'a colon',
  CommaExpected: 'a comma',
  CloseBraceExpected: 'a comma or }',
  CloseBracketExpected: 'a comma or ]',
  EndOfFileExpected: 'the end',
};
const BAD_STRING = /^(InvalidCharacter|InvalidEscapeCharacter|InvalidUnicode)$/;

export function isJsonNumber(text: string): boolean {
  return NUMBER.test(text);
}

export class JsonError extends Error {
  /** The offset in the text. */
  readonly at: number;

  constructor(message: string, at: number) {
    super(message);
    this.at = at;
  }
}

interface Reading {
  /** JSON allows a key twice. In a file that a person wrote, it is a mistake. */
  lastKeyWins?: boolean;
  /** The text is any number of values. This gets each of them, or for a list each of its items. */
  onItem?(item: Value, at: number): void;
}

/** An object or a list whose end is still to come. */
interface Open {
  content: Table | Value[];
  key: string;
  at: number;
}

/** Reads JSON and keeps each number's digits, which `JSON.parse` cannot do on Node 20. A trailing comma passes. */
export function parseExactJson(text: string, { lastKeyWins, onItem }: Reading = {}): Value {
  // Values that follow one another are parsed as a list that lacks its commas.
  const [source, shift] = onItem ? [`[${text}\n]`, 1] : [text, 0];
  const refuse = (message: string, at: number) => new JsonError(message, Math.min(at - shift, text.length));
  const open: Open[] = [];
  let root: Value = 'null';

  function add(value: Value, at: number): void {
    const parent = open.at(-1);
    if (!parent) root = value;
    else if (parent.content instanceof Map) parent.content.set(parent.key, value);
    else if (onItem && open.length <= 2) onItem(value, at - shift);
    else parent.content.push(value);
  }

  function begin(content: Open['content'], at: number): void {
    if (open.push({ content, key: '', at }) > DEEPEST) throw refuse(`it is nested more than ${DEEPEST} deep`, at);
  }

  function end(): void {
    const { content, at } = open.pop() as Open;
    if (content instanceof Map) add(content, at);
    else if (!onItem || open.length > 1) add(listOfValues(content), at);
  }

  const visitor: Jsonc.JSONVisitor = {
    onObjectBegin: (at) => begin(new Map(), at),
    onArrayBegin: (at) => begin([], at),
    onObjectEnd: end,
    onArrayEnd: end,
    onObjectProperty(key, at) {
      const parent = open.at(-1) as Open & { content: Table };
      if (!lastKeyWins && parent.content.has(key)) throw refuse(`the key ${JSON.stringify(key)} is given twice`, at);
      parent.key = key;
    },
    onLiteralValue: (value, at, length) =>
      add(typeof value === 'string' ? JSON.stringify(value) : source.slice(at, at + length), at),
    onError(code, at) {
      const name = jsonc().printParseErrorCode(code);
      if (onItem && name === 'CommaExpected' && open.length === 1) return;
      if (BAD_STRING.test(name)) throw refuse('the text holds a tab, or a backslash that starts no escape', at);
      const rest = text.slice(at - shift, at - shift + 12).split('\n')[0];
      throw refuse(`expected ${EXPECTED[name] ?? 'a value'}, and found ${rest ? JSON.stringify(rest) : 'the end'}`, at);
    },
  };
  jsonc().visit(source, visitor, { allowTrailingComma: true, disallowComments: true });
  return root;
}

export function itemsOf(list: string): Value[] {
  const items: Value[] = [];
  parseExactJson(list, { onItem: (item) => items.push(item) });
  return items;
}
