import { quote } from '../../job/shell-words.ts';

/** A pipe, a list or a redirection, which the user has quoted to get it past their own shell. */
const OPERATOR = /^(\|\|?|&&?|;|[\d&]?>>?|<|\d?>&\d|[\d&]?>>?\/dev\/null)$/;
/** An operator that is joined to a word, as in `>out.txt` or `a.cu;`. It may just as well be data. */
const JOINED_OPERATOR = /^([\d&]?>|[<|;]|&&)|^\S+(;|&&|\|)$/;

/**
 * brun's words as shell text. People quote a whole line, or just its operators, so those stay shell text.
 * Any other word stays one argument, whatever it holds.
 */
export function shellLineOf(words: string[]): string {
  if (words.length === 1) return words[0] as string;
  const written = words.map((word, at) => {
    const [, assignment, value = ''] = /^([A-Za-z_]\w*=)(.*)$/s.exec(word) ?? [];
    // In `'CC=gcc make' '&&' ./a.out` the first word is a whole command, and as an assignment it would run nothing.
    if (at === 0 && /\s/.test(value) && OPERATOR.test(words[1] as string)) return word;
    if (assignment) return assignment + quote(value);
    return at === 0 || OPERATOR.test(word) ? word : quote(word);
  });
  return written.join(' ');
}

/** The original gave these words to the shell, so their change of meaning must not be silent. */
export function notesOn(words: string[]): string[] {
  return words
    .slice(1)
    .filter((word) => JOINED_OPERATOR.test(word) && !OPERATOR.test(word))
    .map((word) => `${quote(word)} is passed as an argument. To have the shell read it, quote the whole line.`);
}
