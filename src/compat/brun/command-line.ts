import { quote } from '../../job/shell-words.ts';

/** A pipe, a list or a redirection, which the user has quoted to get it past their own shell. */
const OPERATOR = /^(\|\|?|&&?|;|[\d&]?>>?|<|\d?>&\d|[\d&]?>>?\/dev\/null)$/;

/**
 * brun's words as shell text. People quote a whole line, or just its operators, so those stay shell text.
 * Any other word stays one argument, whatever it holds.
 */
export function shellLineOf(words: string[]): string {
  if (words.length === 1) return words[0] as string;
  const written = words.map((word, at) => {
    const [, assignment, value = ''] = /^([A-Za-z_]\w*=)(.*)$/s.exec(word) ?? [];
    if (assignment) return assignment + quote(value);
    return at === 0 || OPERATOR.test(word) ? word : quote(word);
  });
  return written.join(' ');
}
