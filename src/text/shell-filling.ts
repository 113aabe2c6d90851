import { keysIn, pieceAt, piecesOf, type Use } from './placeholders.ts';
import { hazardsOf, programIndex, runsItsInput } from './shell-calls.ts';

/**
 * Rewrites shell text so that each placeholder is a variable, quoted to suit its place. No value enters the text, and
 * a shell never parses what it has expanded. So even where this misjudges the quoting, no value runs.
 */
export function fillShell(text: string, variableFor: (key: string) => string): { text: string; uses: Use[] } {
  const scanner = new Scanner(text, variableFor);
  scanner.commands();
  return { text: scanner.rewritten(), uses: scanner.uses };
}

type Wrap = (expansion: string) => string;
const BARE: Wrap = (expansion) => expansion;
const QUOTED: Wrap = (expansion) => `"${expansion}"`;
const AS_INPUT = 'in the input of another shell';

interface Pipeline {
  firstUse: number;
  runsItsInput: boolean;
}

interface HereDocument {
  /** Where its delimiter is written, after `<<`. */
  start: number;
  end: number;
  stripsTabs: boolean;
  pipeline: Pipeline;
}

class Scanner {
  readonly uses: Use[] = [];
  readonly #text: string;
  readonly #variableFor: (key: string) => string;
  readonly #edits: { start: number; end: number; text: string }[] = [];
  readonly #awaited: HereDocument[] = [];
  #at = 0;

  constructor(text: string, variableFor: (key: string) => string) {
    this.#text = text;
    this.#variableFor = variableFor;
  }

  rewritten(): string {
    let result = '';
    let done = 0;
    for (const { start, end, text } of this.#edits.toSorted((one, other) => one.start - other.start)) {
      result += this.#text.slice(done, start) + text;
      done = end;
    }
    return result + this.#text.slice(done);
  }

  /** Scans commands to the end of the text, or past the mark that closes a substitution. */
  commands(close?: ')' | '`'): void {
    let words: { text: string; uses: Use[] }[] = [];
    let pipeline: Pipeline = { firstUse: this.uses.length, runsItsInput: false };
    let [depth, cases] = [0, 0];
    const endCommand = (operator?: string): void => {
      const texts = words.map(({ text }) => text);
      for (const [index, hazard] of hazardsOf(texts).entries()) mark(words[index]?.uses ?? [], hazard);
      pipeline.runsItsInput ||= runsItsInput(texts);
      if (pipeline.runsItsInput) mark(this.uses.slice(pipeline.firstUse), AS_INPUT);
      words = [];
      if (operator !== '|') pipeline = { firstUse: this.uses.length, runsItsInput: false };
    };
    while (this.#at < this.#text.length) {
      if (this.#text[this.#at] === close && (close === '`' || (depth <= 0 && cases <= 0))) break;
      if (this.#take(close === '`' ? /[ \t]+|\\\n|#[^\n`]*/y : /[ \t]+|\\\n|#[^\n]*/y)) continue;
      const redirection = this.#take(/(?:\d*(?:<<<|<<-?|[<>]&|>[>|]|[<>])|&>>?)[ \t]*/y);
      const operator = redirection ? undefined : this.#take(/\(\(|\|\||&&|[;&|()\n]/y);
      const [start, firstUse] = [this.#at, this.uses.length];
      if (operator === '((') this.#arithmetic();
      else if (operator) {
        endCommand(operator);
        if (operator === '(') depth++;
        if (operator === ')' && depth > 0) depth--;
        if (operator === '\n') for (const document of this.#awaited.splice(0)) this.#hereDocument(document);
      } else if (/^\d*<<(?!<)/.test(redirection)) {
        this.#take(/(?:'[^']*'|"[^"]*"|\\.|[^\s;&|()<>`])+/y);
        this.#awaited.push({ start, end: this.#at, stripsTabs: redirection.includes('-'), pipeline });
      } else {
        this.#word(close);
        if (redirection) continue;
        const text = unquoted(this.#text.slice(start, this.#at));
        words.push({ text, uses: this.uses.slice(firstUse) });
        if (/^(case|esac)$/.test(text) && programIndex(words.map((word) => word.text)) === words.length - 1)
          cases += text === 'case' ? 1 : -1;
      }
    }
    endCommand();
    this.#at++;
  }

  #word(close: string | undefined): void {
    for (let next = this.#next; next && next !== close && !' \t\n;&|()<>'.includes(next); next = this.#next) {
      if (!this.#quotation()) this.#step(QUOTED);
    }
  }

  #quotation(): boolean {
    const open = this.#take(/\$?'|"/y);
    if (!open) return false;
    while (this.#next && this.#next !== open.at(-1)) {
      if (open === '"') this.#step(BARE);
      else if (!this.#placeholder((expansion) => `'"${expansion}"${open}`))
        this.#at += open === "$'" && this.#next === '\\' ? 2 : 1;
    }
    this.#at++;
    return true;
  }

  /** Passes one character, escape, substitution or placeholder, in a place where `$` is special. */
  #step(wrap: Wrap): void {
    if (this.#placeholder(wrap)) return;
    if (/[$\\]/.test(this.#next) && pieceAt(this.#text, this.#at + 1)) {
      // It would otherwise join what takes the placeholder's place.
      this.#replace(1, `\\${this.#next}`);
    } else if (this.#take(/\$\(\(/y)) this.#arithmetic();
    else if (this.#take(/\$\(/y)) this.commands(')');
    else if (this.#take(/`/y)) this.commands('`');
    else if (this.#take(/\$\{/y)) this.#braces(wrap);
    else if (this.#take(/\$\[/y)) this.#arithmetic('[]', 1);
    else this.#at += this.#next === '\\' ? 2 : 1;
  }

  #arithmetic(pair = '()', open = 2): void {
    const firstUse = this.uses.length;
    for (let depth = open; this.#next && depth > 0; this.#step(BARE)) {
      if (pair.includes(this.#next)) depth += this.#next === pair[0] ? 1 : -1;
    }
    mark(this.uses.slice(firstUse), 'in arithmetic');
  }

  /** In `${a:-WORD}` and `${a#WORD}` the word is text. An index or an offset is arithmetic. */
  #braces(outer: Wrap): void {
    const firstUse = this.uses.length;
    const isText = this.#take(/\w+(?::?[-=+?]|[#%/])/y);
    while (this.#next && this.#next !== '}') {
      const isLiteralQuote = outer === BARE && this.#next === "'";
      if (isLiteralQuote || !this.#quotation()) this.#step(isText ? QUOTED : BARE);
    }
    this.#at++;
    if (!isText) mark(this.uses.slice(firstUse), 'in arithmetic');
  }

  #hereDocument({ start, end, stripsTabs, pipeline }: HereDocument): void {
    const written = this.#text.slice(start, end);
    const delimiter = unquoted(written);
    const literal = delimiter.replace(/[^\w]/g, (character) => `[\\${character}]`);
    const lastLine = new RegExp(`(?<=\\n${stripsTabs ? '\\t*' : ''})${literal}(?=\\n|$)`, 'g');
    lastLine.lastIndex = this.#at;
    const bodyEnd = lastLine.exec(this.#text)?.index ?? this.#text.length;
    const firstUse = this.uses.length;
    // Nothing expands under a quoted delimiter. So it loses its quotes, and the body is escaped instead.
    const losesQuotes = written !== delimiter && keysIn(piecesOf(this.#text.slice(this.#at, bodyEnd))).length > 0;
    while (this.#at < bodyEnd) {
      if (written === delimiter) this.#step(BARE);
      else if (losesQuotes && /[$\\`]/.test(this.#next)) this.#replace(1, `\\${this.#next}`);
      else if (!this.#placeholder(BARE)) this.#at++;
    }
    if (losesQuotes) {
      const plain = /^\w+$/.test(delimiter) ? delimiter : 'SORTIE_END';
      this.#edits.push({ start, end, text: plain });
      this.#replace(delimiter.length, plain);
    } else this.#at = Math.max(this.#at, bodyEnd + delimiter.length);
    this.#take(/\n/y);
    if (pipeline.runsItsInput) mark(this.uses.slice(firstUse), AS_INPUT);
  }

  #placeholder(wrap: Wrap): boolean {
    const found = pieceAt(this.#text, this.#at);
    if (!found) return false;
    const { piece, length } = found;
    if (typeof piece !== 'string') this.uses.push({ key: piece.key });
    // With `?`, a wrapper that clears the environment fails aloud.
    this.#replace(length, typeof piece === 'string' ? piece : wrap(`\${${this.#variableFor(piece.key)}?}`));
    return true;
  }

  get #next(): string {
    return this.#text.charAt(this.#at);
  }

  #replace(length: number, text: string): void {
    this.#edits.push({ start: this.#at, end: this.#at + length, text });
    this.#at += length;
  }

  #take(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const token = pattern.exec(this.#text)?.[0] ?? '';
    this.#at += token.length;
    return token;
  }
}

function mark(uses: Use[], hazard: string | undefined): void {
  for (const use of uses) use.hazard ??= hazard;
}

function unquoted(word: string): string {
  return word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, '$1$2$3');
}
