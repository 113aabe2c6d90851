import { HYDRA_FILTER } from './hydra.ts';
import { lazy } from './lazy.ts';
import { KEY } from './param-tree.ts';

/** Literal text, or the place of a parameter's value. */
export type Piece = string | { key: string };

/** A placeholder in a command. */
export interface Use {
  key: string;
  /** Where it stands, if its value would be read as code there. Only a plain word may then fill it. */
  hazard?: string;
  /** Whether the value is written into a text that all tasks of a sweep share. */
  isShared?: boolean;
}

const NAME = `${KEY}(?:\\${HYDRA_FILTER})?`;
/** Doubled braces are the escape. Go's `{{.Name}}` and `{{json .}}` name no key, and so need none. */
const PATTERN = String.raw`\{\{(\{\{ *${NAME} *\}\})\}\}|\{\{ *(${NAME}) *\}\}`;
const anywhere = lazy(() => new RegExp(PATTERN, 'gu'));
const here = lazy(() => new RegExp(PATTERN, 'yu'));

export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  let end = 0;
  for (const match of text.includes('{{') ? text.matchAll(anywhere()) : []) {
    pieces.push(text.slice(end, match.index), pieceOf(match));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)].filter(Boolean);
}

/** The placeholder, or escaped one, that starts at this offset. */
export function pieceAt(text: string, at: number): { piece: Piece; length: number } | undefined {
  if (text[at] !== '{') return undefined;
  here().lastIndex = at;
  const match = here().exec(text);
  return match ? { piece: pieceOf(match), length: match[0].length } : undefined;
}

export function keysIn(pieces: Piece[]): string[] {
  return pieces.flatMap((piece) => (typeof piece === 'string' ? [] : piece.key));
}

export function fill(pieces: Piece[], textFor: (key: string) => string): string {
  return pieces.map((piece) => (typeof piece === 'string' ? piece : textFor(piece.key))).join('');
}

/** Spells `{{ a }}` as `{{a}}`, so that it stays in one word. */
export function tightened(text: string): string {
  return text.replace(anywhere(), (whole, _, key) => (key ? `{{${key}}}` : whole));
}

function pieceOf([, escaped, key]: RegExpMatchArray): Piece {
  return escaped ?? { key: key as string };
}
