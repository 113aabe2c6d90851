import { usageError } from '../../errors.ts';
import { isJsonNumber, itemsOf } from '../../text/exact-json.ts';
import { DEEPEST, listOfValues, type Table, textOf, toJson, type Value } from '../../text/param-tree.ts';
import { asDeferred, type Deferred, defer, holdsDeferred, MISSING } from './deferred.ts';

/** References can make a small file stand for a vast one. */
const MOST_CHARACTERS = 64 * 1024 ** 2;
const LEFT_OPEN = String.raw`To leave it for the program, write \${ in place of ${'${'}.`;
const KEY_PATH =
  /^(\.*)((?:[^\s.:[\]{}()'"\\]+|\[[^\s.:[\]{}()'"\\]+\])(?:\.[^\s.:[\]{}()'"\\]+|\[[^\s.:[\]{}()'"\\]+\])*)$/;

/** Stands in the tree for the value that each point has in this column. */
export function sweptValue(column: number): string {
  return defer({ where: '', text: String(column) });
}

/** Gives deferred values the meaning that they have in OmegaConf. */
export class Interpolator {
  /** Set by `resolve` if it has looked at a swept value. */
  usedPoint = false;
  readonly #root: Table;
  readonly #fixed = new Map<string, Value>();
  readonly #ofPoint = new Map<string, Value>();
  readonly #items = new Map<string, Value[]>();
  readonly #underway = new Set<string>();
  #point: string[] = [];
  #characters = 0;

  constructor(root: Table) {
    this.#root = root;
  }

  usePoint(point: string[]): void {
    this.#point = point;
    this.#ofPoint.clear();
  }

  /** `path` is where the value stands. */
  resolve(value: Value, path: string[]): Value {
    if (value instanceof Map)
      return new Map([...value].map(([name, child]) => [name, this.resolve(child, [...path, name])]));
    if (!holdsDeferred(value)) return value;
    const deferred = asDeferred(value);
    if (!deferred)
      return listOfValues(this.#itemsOf(value).map((item, at) => this.resolve(item, [...path, String(at)])));
    if (deferred.where) return this.#remembered(deferred, path);
    this.usedPoint = true;
    return this.resolve(this.#point[Number(deferred.text)] as string, path);
  }

  #remembered(deferred: Deferred, path: string[]): Value {
    const id = JSON.stringify([path, deferred.text]);
    this.usedPoint ||= this.#ofPoint.has(id);
    const known = this.#fixed.get(id) ?? this.#ofPoint.get(id);
    if (known) return known;
    if (this.#underway.has(id) || this.#underway.size > DEEPEST)
      throw refusal(deferred, path, `refers to itself, or through more than ${DEEPEST} others`, 'Give it a value.');
    const usedBefore = this.usedPoint;
    this.usedPoint = false;
    this.#underway.add(id);
    const value = this.#evaluate(deferred, path);
    this.#underway.delete(id);
    (this.usedPoint ? this.#ofPoint : this.#fixed).set(id, value);
    this.usedPoint ||= usedBefore;
    return value;
  }

  #evaluate(deferred: Deferred, path: string[]): Value {
    const { text } = deferred;
    if (text === MISSING)
      throw refusal(deferred, path, 'has no value (???)', `Give it one: --set ${path.join('.')}=VALUE.`);
    const refuse = (cause: string) => refusal(deferred, path, cause, `Give it a value, as with --set. ${LEFT_OPEN}`);
    // The text so far, and that of each `${` which is still open.
    const texts = [''];
    const append = (more: string): number => texts.push(texts.pop() + more);
    for (const { 0: token, 1: slashes = '', index } of text.matchAll(/(\\*)\$\{|\\+|[^\\$}]+|./gs)) {
      if (token.endsWith('${')) {
        append(slashes.slice(0, slashes.length >> 1));
        if (slashes.length % 2) append('${');
        else texts.push('');
      } else if (token === '}' && texts.length > 1) {
        const reference = (texts.pop() as string).trim();
        const value = this.#select(reference, path, refuse);
        const json = toJson(value);
        this.#characters += json.length;
        if (this.#characters > MOST_CHARACTERS) throw refuse('expands to too much text');
        // A reference that is the whole value keeps its type.
        if (index === text.length - 1 && text.startsWith('${') && closesFirst(text)) return value;
        if (/^[[{]/.test(json)) throw refuse(`puts ${reference}, a list or a table, into text`);
        append(pythonText(json));
      } else append(token);
    }
    if (texts.length > 1) throw refuse('has a ${ that never closes');
    return JSON.stringify(texts[0]);
  }

  #select(reference: string, from: string[], refuse: (cause: string) => Error): Value {
    const resolver = /^([\w.-]+)\s*:/.exec(reference)?.[1];
    if (resolver) throw refuse(`needs the resolver ${resolver}, which only a Python program has`);
    const [, dots = '', steps] = KEY_PATH.exec(reference) ?? [];
    const unknown = () => refuse(`refers to ${JSON.stringify(reference.slice(0, 80))}, which is no parameter`);
    if (!steps || dots.length > from.length) throw unknown();
    const path: string[] = [];
    let node: Value = this.#root;
    for (const step of [...(dots ? from.slice(0, -dots.length) : []), ...(steps.match(/[^.[\]]+/g) ?? [])]) {
      const parent: Value = asDeferred(node) ? this.resolve(node, path) : node;
      const child: Value | undefined = parent instanceof Map ? parent.get(step) : this.#itemAt(parent, step);
      if (child === undefined) throw unknown();
      node = child;
      path.push(step);
    }
    return this.resolve(node, path);
  }

  #itemAt(json: string, step: string): Value | undefined {
    return json.startsWith('[') && /^\d+$/.test(step) ? this.#itemsOf(json)[Number(step)] : undefined;
  }

  #itemsOf(list: string): Value[] {
    if (!this.#items.has(list)) this.#items.set(list, itemsOf(list));
    return this.#items.get(list) as Value[];
  }
}

function refusal({ where }: Deferred, path: string[], cause: string, fix: string): Error {
  return usageError(`${where}: ${path.join('.')} ${cause}.`, fix);
}

/** Whether the text's last brace closes its first. */
function closesFirst(text: string): boolean {
  let depth = 0;
  return [...text.matchAll(/\$\{|\}/g)].every(({ 0: mark, index }) => {
    depth += mark === '}' ? -1 : 1;
    return depth > 0 || index === text.length - 1;
  });
}

/** Python's `str` of a scalar. */
function pythonText(json: string): string {
  if (!isJsonNumber(json)) return { true: 'True', false: 'False', null: 'None' }[json] ?? textOf(json);
  if (!/[.eE]/.test(json)) return json;
  const [sign, size] = [json.startsWith('-') ? '-' : '', Math.abs(Number(json))];
  if (!Number.isFinite(size)) return `${sign}inf`;
  if (size && (size < 1e-4 || size >= 1e16)) return sign + size.toExponential().replace(/(?<=e[-+])\d$/, '0$&');
  return sign + String(size).replace(/^\d+$/, '$&.0');
}
