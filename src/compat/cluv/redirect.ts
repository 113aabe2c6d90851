import { posix } from 'node:path';
import { usageError } from '../../errors.ts';
import { leadsOut } from '../../text/paths.ts';

const PIECE = String.raw`\$\{\w+(?::?[-=?](?:[^{}]|\{\w+\})*)?\}|\$\w+|\$\((?:whoami|id -un)\)|["']|[\w./~+@%-]+`;
/** A word that may be a path, and the variable that it is given to. Comment lines are matched to be passed over. */
const WORD = new RegExp(String.raw`^[ \t]*#.*|(?:\b(\w+)=)?((?:${PIECE})+)`, 'gm');
const VARIABLE = /^\$\{?(\w+)(?:(:?[-=])(.*)\}$)?/s;
const PLAIN_PATH = /^[\w./+@%-]+$/;
/** Stands for a part whose value shows only as the script runs. */
const UNKNOWN = '\0';
const MOST_VALUES = 32;

export interface Folders {
  /** The shared checkout, under each of its names. */
  checkouts: string[];
  /** The path from there to the link that leads to the job's own copy. */
  detour: string;
}

export interface Reading {
  /** Which paths to redirect, from the checkout's top. By default all. */
  only?(path: string): boolean;
  /** Hears of each word in its turn, so that the caller can follow a script that this one sources. */
  onWord?(word: string): void;
}

/** One way that a word may expand, and how much of that each of its pieces has given by its end. */
interface Expansion {
  text: string;
  ends: number[];
}

/** Turns shell text's paths into a shared checkout into paths into a job's own copy. Variables carry over between texts. */
export class Redirector {
  /** Whether any text has been changed. */
  isUsed = false;
  private readonly folders: Folders;
  /** A variable has several values if the script sets it in several places. */
  private readonly values = new Map<string, string[]>();

  constructor(folders: Folders, variables: Map<string, string>) {
    this.folders = folders;
    for (const [name, value] of variables) this.values.set(name, [value]);
  }

  redirect(text: string, { only, onWord }: Reading = {}): string {
    return text.replace(WORD, (whole, name: string | undefined, word: string | undefined, at: number) => {
      if (word === undefined) return whole;
      onWord?.(word);
      const goesOn = /[*?[{$`\\]/.test(text.charAt(at + whole.length));
      const changed = this.redirectWord(word, goesOn, only);
      if (!name) return changed;
      const values = this.expand(piecesOf(changed), goesOn).map(({ text }) => text);
      this.values.set(name, [...new Set([...values, ...(this.values.get(name) ?? [])])]);
      return `${name}=${changed}`;
    });
  }

  private redirectWord(word: string, goesOn: boolean, only: Reading['only']): string {
    const pieces = piecesOf(word).map((piece) => {
      const [, name, operator, fallback] = VARIABLE.exec(piece) ?? [];
      return fallback ? `\${${name}${operator}${this.redirect(fallback, { only })}}` : piece;
    });
    const expansions = this.expand(pieces, goesOn);
    const [found] = expansions.flatMap((expansion) => this.locate(expansion) ?? []);
    if (!found) return pieces.join('');
    const { expansion, checkout, end, isOwn, inner } = found;
    // The copy has other neighbours than the checkout.
    const belongs = !leadsOut(inner) && (isOwn || (only?.(inner) ?? true));
    if (belongs === isOwn) return pieces.join('');
    const index = expansion.ends.findIndex((reached) => reached >= end);
    const piece = pieces[index] as string;
    const rest = expansion.text.slice(end, expansion.ends[index]);
    if (belongs && (!rest || !piece.startsWith('$'))) {
      this.isUsed = true;
      return pieces.with(index, `${piece.slice(0, piece.length - rest.length)}/${this.folders.detour}${rest}`).join('');
    }
    // The place lies within a variable's value, so the path is spelled out.
    const path = `${belongs ? `${checkout}/${this.folders.detour}` : checkout}${rest}`;
    if (expansions.length === 1 && PLAIN_PATH.test(path)) {
      this.isUsed = true;
      return [...pieces.slice(0, index).filter(isQuote), path, ...pieces.slice(index + 1)].join('');
    }
    if (!belongs) return pieces.join('');
    throw usageError(
      `${word} leads into ${checkout}, which may be at another commit when the job starts.`,
      "Write that path from the job's own folder, which is $SLURM_SUBMIT_DIR.",
    );
  }

  /** Where the checkout, or the job's copy of it, ends in a path. */
  private locate(expansion: Expansion) {
    const { checkouts, detour } = this.folders;
    for (const checkout of checkouts) {
      const [start, own] =
        new RegExp(`^${pattern(checkout)}(${pattern(`/${detour}`)})?(?=/|$)`).exec(expansion.text) ?? [];
      if (start === undefined) continue;
      const known = expansion.text.slice(start.length).replace(/[^/]*\0.*/s, '');
      return {
        expansion,
        checkout,
        end: start.length,
        isOwn: Boolean(own),
        inner: posix.join('.', known, '.'),
      };
    }
    return undefined;
  }

  private expand(pieces: string[], goesOn: boolean): Expansion[] {
    let expansions: Expansion[] = [{ text: '', ends: [] }];
    for (const piece of pieces) {
      expansions = expansions
        .flatMap(({ text, ends }) =>
          this.valuesOf(piece, !text).map((value) => ({
            text: text + value,
            ends: [...ends, text.length + value.length],
          })),
        )
        .slice(0, MOST_VALUES);
    }
    return goesOn ? expansions.map(({ text, ends }) => ({ text: text + UNKNOWN, ends })) : expansions;
  }

  private valuesOf(piece: string, isFirst: boolean): string[] {
    if (isQuote(piece)) return [''];
    if (piece.startsWith('$(')) return this.values.get('USER') ?? [UNKNOWN];
    const [, name, , fallback] = VARIABLE.exec(piece) ?? [];
    if (name) {
      const otherwise = fallback ? this.expand(piecesOf(fallback), false).map(({ text }) => text) : [UNKNOWN];
      return this.values.get(name) ?? otherwise;
    }
    const [tilde, user] = (isFirst && /^~([^/]*)/.exec(piece)) || [];
    const isHome = tilde && (!user || this.values.get('USER')?.includes(user));
    return isHome ? this.valuesOf('$HOME', false).map((home) => home + piece.slice(tilde.length)) : [piece];
  }
}

function piecesOf(word: string): string[] {
  return word.match(new RegExp(PIECE, 'g')) ?? [];
}

function isQuote(piece: string): boolean {
  return piece === '"' || piece === "'";
}

/** A path's slashes may be doubled. */
function pattern(path: string): string {
  return path.replace(/[^\w/]/g, '\\$&').replaceAll('/', '/+');
}
