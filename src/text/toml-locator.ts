import { parse } from 'smol-toml';

/** Where a key or a list's item stands in a TOML document. */
export interface Location {
  line: number;
  /** The source text of a number, boolean or date, which parsing would respell (`1e-4` as `0.0001`). */
  written?: string;
  children: Map<string, Location>;
}

const BLANK = /(?:\s+|#[^\n]*)*/y;
const HEADER_START = /\[\[?/y;
const KEY_PART = /[ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*/y;
const STRING = /"""(?:[^\\]|\\[\s\S])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'/y;
const BARE_VALUE = /[^,\]}#\n]+/y;

/** The parser keeps no positions, so this walks the text again. The document must be valid. */
export function locateKeys(document: string): Location {
  const root: Location = { line: 1, children: new Map() };
  /** The latest table of each `[[list]]`. */
  const openItems = new Map<Location, Location>();
  let at = 0;
  let line = 1;

  function take(pattern: RegExp): string {
    pattern.lastIndex = at;
    const text = pattern.exec(document)?.[0] ?? '';
    at += text.length;
    line += text.split('\n').length - 1;
    return text;
  }

  function enter(parent: Location, key: string): Location {
    const child = parent.children.get(key) ?? { line, children: new Map() };
    parent.children.set(key, child);
    return child;
  }

  function dottedKey(parent: Location): Location {
    const child = enter(parent, unquote(take(KEY_PART).trim()));
    return take(/\./y) ? dottedKey(openItems.get(child) ?? child) : child;
  }

  function assignment(table: Location): void {
    const location = dottedKey(table);
    take(/=[ \t]*/y);
    value(location);
  }

  function value(location: Location): void {
    if (take(/\[/y)) items(/\]/y, () => value(enter(location, String(location.children.size))));
    else if (take(/\{/y)) items(/\}/y, () => assignment(location));
    else if (!take(STRING)) location.written = take(BARE_VALUE).trim();
  }

  /** Stops where it makes no headway, so that syntax which it does not know cannot hang it. */
  function items(end: RegExp, item: () => void): void {
    for (let before = -1; at > before; ) {
      before = at;
      take(BLANK);
      if (at === document.length || take(end)) return;
      if (!take(/,/y)) item();
    }
  }

  let table = root;
  items(/(?!)/y, () => {
    if (!take(HEADER_START)) return assignment(table);
    table = dottedKey(root);
    if (take(/\]\]?/y) !== ']]') return;
    const list = table;
    table = enter(list, String(list.children.size));
    openItems.set(list, table);
  });
  return root;
}

function unquote(key: string): string {
  return /^["']/.test(key) ? (parse(`key = ${key}`).key as string) : key;
}
