/** Knows which programs take their arguments, or their input, for shell code. */

const POSIX_SHELL = /^(?:.*\/)?(?:(?:ba|da|a|z|k|mk)?sh|ksh93)$/;
const OTHER_SHELL = /^(?:.*\/)?(?:t?csh|fish)$/;
const EVALUATOR = /^(?:.*\/)?(eval|let|trap|alias|ssh|su|watch|parallel)$/;
/** What may stand before a command's name. */
const PRELUDE = /^(?:\w+=.*|[!{]|if|then|elif|else|while|until|do|time|exec|command|builtin|env|nohup|sudo|srun|-.*)$/s;
const OPTION_WITH_VALUE = /^(?:[-+][a-zA-Z]*[oO]|--rcfile|--init-file)$/;
const COMPARISON = /^-(?:eq|ne|lt|le|gt|ge)$/;

export function isPosixShell(program: string): boolean {
  return POSIX_SHELL.test(program);
}

/** The index of the word that follows `sh -c`, wherever in the command that stands. */
export function scriptIndex(words: string[], shell = POSIX_SHELL): number | undefined {
  for (const [start, word] of words.entries()) {
    if (!shell.test(word)) continue;
    const operand = firstOperand(words, start);
    if (words.slice(start + 1, operand).some((option) => /^-[a-zA-Z]*c[a-zA-Z]*$/.test(option))) return operand;
  }
  return undefined;
}

/** For each word of a command, what reads it as code, if anything does. */
export function hazardsOf(words: string[]): (string | undefined)[] {
  const start = programIndex(words);
  const evaluator = evaluatorOf(words);
  const scripts = [scriptIndex(words), scriptIndex(words, OTHER_SHELL)];
  return words.map((word, index) => {
    if (evaluator && index > start) return `in an argument of ${evaluator}`;
    if (scripts.includes(index) || word.startsWith('--wrap=') || words[index - 1] === '--wrap')
      return 'in the code for another shell';
    const isCompared = words[start] !== 'echo' && [index - 1, index + 1].some((at) => COMPARISON.test(words[at] ?? ''));
    return isCompared || /^\w+\[.*\{\{.*\]\+?=/.test(word) ? 'in arithmetic' : undefined;
  });
}

/** The command's name, if it has its arguments parsed once more. */
export function evaluatorOf(words: string[]): string | undefined {
  return EVALUATOR.exec(words[programIndex(words)] ?? '')?.[1];
}

/** Whether the command runs its standard input. */
export function runsItsInput(words: string[]): boolean {
  const start = programIndex(words);
  const program = words[start] ?? '';
  if (/^(?:.*\/)?(?:ssh|sbatch)$/.test(program)) return true;
  const isShell = POSIX_SHELL.test(program) || OTHER_SHELL.test(program);
  return isShell && (firstOperand(words, start) >= words.length || words[start + 1] === '-s');
}

export function programIndex(words: string[]): number {
  return words.findIndex((word) => !PRELUDE.test(word));
}

function firstOperand(words: string[], shell: number): number {
  let at = shell + 1;
  while (/^[-+][\w-]*$/.test(words[at] ?? '')) at += OPTION_WITH_VALUE.test(words[at] as string) ? 2 : 1;
  return at;
}
