/** The fix for a line that a parser refuses, if the cause is one that copying from a web page leaves. It quotes nothing. */
export function copyingFix(text: string, line: number): string | undefined {
  const written = text.split('\n', line)[line - 1] ?? '';
  if (/^\s*```/.test(written)) return "Remove Markdown's lines with ```.";
  if (/[^\S \t]|\p{Cf}/u.test(written)) return 'Retype the line: it holds a no-break space or an invisible character.';
  return /[‘’“”]/.test(written) ? 'Replace the curly quotes with straight ones.' : undefined;
}
