import { posix } from 'node:path';
import { programIndex, scriptIndex } from '../text/shell-calls.ts';
import type { JobSpec } from './spec.ts';

const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*(['"]?)(\w{1,40})\1([^\n]*)\n(?:.*?\n)??[ \t]*\2$/gms;
/** A comment; a redirection; the end of a command; or a word. */
const TOKEN = /#[^\n]*|(\d*(?:&?>[>|&]?|<+&?))|([;&|()\n])|((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()<>'"\\])+)/gs;
const QUOTING = /\\(.)|'([^']*)'|"((?:\\.|[^"\\])*)"/gs;
const MOST_WORDS = 5000;
const LONGEST_TEXT = 100_000;

/** After these a flag or a key is taken to name what the program writes: `-o`, `--log-file`, `save_path=`. */
const OUTPUT_NAME =
  /(?:^|[-_.])(?:o|of|out\w*|\w*(?:output|outfile)|logs?|log(?:file|path)|save\w*|results?|dest\w*|dst|report|metrics|export|dump|write|cache\w*|exclude|ignore)(?:[-_.](?:file\w*|path|name|to|as|json|csv))?$/i;
/** Their operands need not be there. */
const WRITERS = /^(?:tee|touch|rm|mkdir|truncate|test|\[\[?)$/;
const PRINTERS = /^(?:echo|printf|ls|stat|find|:)$/;
const COPIERS = /^(?:cp|mv|ln|install|rsync|scp)$/;
/** These make files that they do not name. */
const BUILDERS =
  /^(?:g?make|cmake|ninja|meson|bazel|cargo|go|cc|gcc|[gc]\+\+|clang|nvcc|hipcc|mpi(?:cc|cxx)|wget|curl|tar|unzip|gunzip|dvc|git|kaggle|gsutil|aws|rclone|snakemake)$/;

interface Call {
  words: string[];
  reads: string[];
  writes: string[];
}

/**
 * The paths, relative to the project, that a job's `setup` and command seem to read. Any word may be one, so this says
 * nothing until a file of that name is found. What the job seems to write, or looks for first, is left out.
 */
export function inputsOf({ command, setup, subfolder }: Pick<JobSpec, 'command' | 'setup' | 'subfolder'>): string[] {
  const calls = [
    ...callsIn(setup ?? ''),
    ...(command.kind === 'shell' ? callsIn(command.line) : []),
    ...(command.kind === 'argv' ? opened({ words: command.argv, reads: [], writes: [] }) : []),
    ...(command.kind === 'script' ? [{ words: ['script', ...command.args], reads: [], writes: [] }] : []),
    ...(command.kind === 'script' && /sh$/.test(command.interpreter.join(' ')) ? callsIn(command.text) : []),
  ];
  const inputs = new Set<string>();
  const outputs = new Set<string>();
  let folder = subfolder;
  const note = (paths: Set<string>, words: string[]): void => {
    for (const word of words) if (isRelativePath(word)) paths.add(posix.join(folder, word));
  };
  for (const call of calls) {
    const start = programIndex(call.words);
    const program = posix.basename(call.words[start] ?? '');
    const operands = call.words.slice(start + 1);
    const { reads, writes } = sortWords(call, program, start);
    note(inputs, reads);
    note(outputs, writes);
    if (BUILDERS.test(program)) break;
    if (program !== 'cd' && program !== 'pushd') continue;
    if (operands.length !== 1 || !isRelativePath(operands[0] as string)) break;
    folder = posix.join(folder, operands[0] as string);
  }
  return [...inputs].filter((path) => !outputs.has(path)).slice(0, MOST_WORDS);
}

function sortWords({ words, ...redirected }: Call, program: string, start: number): Omit<Call, 'words'> {
  const [reads, writes] = [[...redirected.reads], [...redirected.writes]];
  if (PRINTERS.test(program)) return { reads, writes };
  for (const [index, word] of words.entries()) {
    // A program with no slash in its name comes from the PATH.
    if (index === start && !word.includes('/')) continue;
    const [, key, value = word] = /^([^=/]+)=(.*)$/s.exec(word) ?? [];
    const flag = key ?? /^-.+/.exec(words[index - 1] ?? '')?.[0] ?? '';
    const isWritten =
      WRITERS.test(program) || OUTPUT_NAME.test(flag) || (COPIERS.test(program) && index === words.length - 1);
    (isWritten ? writes : reads).push(value.replace(/^@/, ''));
  }
  return { reads, writes };
}

function isRelativePath(word: string): boolean {
  return word.length < 1024 && /^[^-/~$`\0][^$`\0]*$/.test(word);
}

/** The commands that `sh -c` is given stand in its place. */
function opened(call: Call): Call[] {
  const at = call.words.length <= MOST_WORDS ? scriptIndex(call.words) : undefined;
  const script = at === undefined ? undefined : call.words[at];
  if (script === undefined) return [call];
  return [{ ...call, words: call.words.filter((_, index) => index !== at) }, ...callsIn(script)];
}

function callsIn(text: string): Call[] {
  const code = text.slice(0, LONGEST_TEXT).replace(HERE_DOCUMENT, '$3').replaceAll('\\\n', '');
  const calls: Call[] = [];
  let call: Call = { words: [], reads: [], writes: [] };
  let pending = '';
  for (const [, redirection, end, raw] of `${code}\n`.matchAll(TOKEN)) {
    if (redirection) pending = redirection;
    if (end) {
      calls.push(call);
      call = { words: [], reads: [], writes: [] };
    }
    if (!raw) continue;
    const word = raw.replace(QUOTING, (_, escaped, single, double) => escaped ?? single ?? double);
    if (!pending) call.words.push(word);
    else if (!/<<|&$/.test(pending)) (pending.includes('>') ? call.writes : call.reads).push(word);
    pending = '';
  }
  return calls.flatMap(opened);
}
