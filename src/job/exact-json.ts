import { listOfValues, type Table, type Value } from './param-tree.ts';

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/;
const WHOLE_NUMBER = new RegExp(`^${NUMBER.source}$`);
const SCALAR = new RegExp(`(?:${NUMBER.source}|true|false|null)(?![\\w.])`, 'y');
const STRING = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"/y;
const BLANK = /\s*/y;
const DEEPEST = 100;

export function isJsonNumber(text: string): boolean {
  return WHOLE_NUMBER.test(text);
}

export class JsonError extends Error {
  /** The offset in the text. */
  readonly at: number;

  constructor(message: string, at: number) {
    super(message);
    this.at = at;
  }
}

/** Reads JSON and keeps each number's digits, which `JSON.parse` cannot do on Node 20. A trailing comma passes. */
export class JsonReader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** The offset of the next token. */
  get at(): number {
    this.#match(BLANK);
    return this.#at;
  }

  get isDone(): boolean {
    return this.at === this.#text.length;
  }

  /** Passes this punctuation, if it is next. */
  take(mark: string): boolean {
    const isNext = this.#text[this.at] === mark;
    if (isNext) this.#at++;
    return isNext;
  }

  value(depth = 0): Value {
    if (depth > DEEPEST) throw new JsonError(`it is nested more than ${DEEPEST} deep`, this.#at);
    if (this.take('{')) return this.#table(depth);
    if (this.take('[')) {
      const items: Value[] = [];
      this.items(']', () => items.push(this.value(depth + 1)));
      return listOfValues(items);
    }
    return this.#match(SCALAR) ?? JSON.stringify(this.#string('a value'));
  }

  /** Calls `item` for each entry up to the closing mark. */
  items(close: string, item: () => void): void {
    while (!this.take(close)) {
      item();
      if (this.take(close)) return;
      if (!this.take(',')) throw this.expected(`a comma or ${close}`);
    }
  }

  expected(what: string): JsonError {
    const found = this.isDone ? 'the end' : JSON.stringify(this.#text.slice(this.#at, this.#at + 12).split('\n')[0]);
    return new JsonError(`expected ${what}, and found ${found}`, this.#at);
  }

  #table(depth: number): Table {
    const table: Table = new Map();
    this.items('}', () => {
      const key = this.#string('a key in double quotes');
      if (table.has(key)) throw new JsonError(`the key ${JSON.stringify(key)} is given twice`, this.#at);
      if (!this.take(':')) throw this.expected('a colon');
      table.set(key, this.value(depth + 1));
    });
    return table;
  }

  #string(what: string): string {
    const { at } = this;
    const token = this.#match(STRING);
    if (token === undefined) throw this.expected(what);
    try {
      return JSON.parse(token);
    } catch {
      throw new JsonError('the text holds a tab, or a backslash that starts no escape', at);
    }
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const token = pattern.exec(this.#text)?.[0];
    this.#at += token?.length ?? 0;
    return token;
  }
}

export function parseExactJson(text: string): Value {
  const reader = new JsonReader(text);
  const value = reader.value();
  if (!reader.isDone) throw reader.expected('the end');
  return value;
}
