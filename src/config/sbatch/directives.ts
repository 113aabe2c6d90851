import { usageError } from '../../job/errors.ts';
import { Input, type Source } from '../input.ts';
import { parseOptions, type SbatchOption } from './options.ts';

const MARK = '#SBATCH';

export interface Directive extends SbatchOption {
  /** Its value, placed at its line. */
  input: Input;
}

/** Reads a script's `#SBATCH` lines by Slurm's rules, and notes the lines that look like directives and are not. */
export function readDirectives(
  text: string,
  source: Source,
  complete = (option: SbatchOption) => option,
): { directives: Directive[]; notes: string[] } {
  const directives: Directive[] = [];
  const firstLineByNote = new Map<string, number>();
  let inHeader = true;
  for (const [index, line] of text.split('\n').entries()) {
    const location = { line: index + 1, children: new Map() };
    if (inHeader && line.startsWith(MARK)) {
      const options = new Input(line, source, location).blame(() =>
        parseOptions(splitWords(line.slice(MARK.length))).map(complete),
      );
      directives.push(...options.map((option) => ({ ...option, input: new Input(option.value, source, location) })));
      continue;
    }
    const note = whyIgnored(line, inHeader);
    if (note && !firstLineByNote.has(note)) firstLineByNote.set(note, location.line);
    inHeader &&= /^\s*(#|$)/.test(line);
  }
  return { directives, notes: [...firstLineByNote].map(([note, line]) => `${source.describe([], line)}: ${note}`) };
}

function whyIgnored(line: string, inHeader: boolean): string | undefined {
  if (/^#(PBS|BSUB)\s/.test(line)) return '#PBS and #BSUB lines are ignored. Write them as #SBATCH lines.';
  if (!line.trimStart().startsWith(MARK)) return undefined;
  return `#SBATCH lines ${inHeader ? 'that are indented' : 'after the first command'} are ignored, as in Slurm.`;
}

/** Not a shell's rules: a backslash escapes within single quotes too, and `#` ends the line even in a word. */
function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote: string | undefined;
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    if (character === '\\') word = (word ?? '') + line.charAt(++at);
    else if (character === quote) quote = undefined;
    else if (quote) word += character;
    else if (character === '#') break;
    else if (character === '"' || character === "'") [quote, word] = [character, word ?? ''];
    else if (!/\s/.test(character)) word = (word ?? '') + character;
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  if (quote) throw usageError('A quote opens here and never closes.', 'Close it on the same line.');
  return word === undefined ? words : [...words, word];
}
