import { usageError } from '../../errors.ts';
import { Input, type Source } from '../../text/input.ts';
import { DIALECTS, translate } from './foreign-directives.ts';
import { parseOptions, type SbatchOption } from './options.ts';

/** `#SLURM` is the old spelling. */
const MARK = /^#(SBATCH|SLURM)/;
const NEXT_COMPONENT = /^(hetjob|packjob)$/i;
/** sbatch looks for #PBS and #BSUB lines until it has passed this many lines that are no comments. */
const FOREIGN_REACH = 100;

export interface Directive extends SbatchOption {
  /** Its value, placed at its line. */
  input: Input;
}

export interface Directives {
  directives: Directive[];
  /** In a heterogeneous job, the directives of each component after the first. */
  components: Directive[][];
  notes: string[];
}

/** Reads a script's directives by Slurm's rules, and notes the lines that look like directives and are not. */
export function readDirectives(text: string, source: Source, complete = (option: SbatchOption) => option): Directives {
  const lines = text.split('\n');
  const read = (index: number, parse: () => SbatchOption[]): Directive[] => {
    const location = { line: index + 1, children: new Map() };
    const options = new Input(lines[index], source, location).blame(() => parse().map(complete));
    return options.map((option) => ({ ...option, input: new Input(option.value, source, location) }));
  };
  const directives: Directive[] = [];
  const components: Directive[][] = [];
  const firstLineByNote = new Map<string, number>();
  let inHeader = true;
  for (const [index, line] of lines.entries()) {
    if (inHeader && MARK.test(line)) {
      const options = read(index, () => {
        const words = splitWords(line.replace(MARK, ''));
        if (!NEXT_COMPONENT.test(words[0] ?? '')) return parseOptions(words);
        components.push([]);
        return parseOptions(words.slice(1));
      });
      (components.at(-1) ?? directives).push(...options);
      continue;
    }
    const note = whyIgnored(line, inHeader);
    if (note && !firstLineByNote.has(note)) firstLineByNote.set(note, index + 1);
    inHeader &&= /^\s*(#|$)/.test(line);
  }
  const reached = directives.some(({ name }) => name === 'ignore-pbs') ? [] : withinForeignReach(lines);
  const dialect = DIALECTS.find(({ mark }) => reached.some((line) => line.startsWith(mark)));
  for (const [index, line] of reached.entries()) {
    if (dialect && line.startsWith(dialect.mark))
      directives.push(...read(index, () => translate(dialect, splitWords(line.slice(dialect.mark.length)))));
  }
  const notes = [...firstLineByNote].map(([note, line]) => `${source.describe([], line)}: ${note}`);
  return { directives, components, notes };
}

function withinForeignReach(lines: string[]): string[] {
  let passed = 0;
  return lines.filter((line) => (line.startsWith('#') ? passed : ++passed) <= FOREIGN_REACH);
}

function whyIgnored(line: string, inHeader: boolean): string | undefined {
  if (!line.trimStart().startsWith('#SBATCH')) return undefined;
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
