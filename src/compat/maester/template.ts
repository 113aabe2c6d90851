import { usageError } from '../../errors.ts';
import { type SbatchOption, sbatch } from '../../index.ts';
import { lineAt } from '../../system/data-file.ts';
import { fill, keysIn, type Piece } from '../../text/placeholders.ts';
import { isPosixShell } from '../../text/shell-calls.ts';
import { fillShell } from '../../text/shell-filling.ts';
import { quote } from '../../text/shell-words.ts';
import { CONFIG_PY } from './config-class.ts';

export const TEMPLATE = 'templates/slurm.sh';

const TOKEN = /\{\{|\}\}|\{([^{}\n]*)\}|[{}]|[^{}]+/g;
/** A value that means the same wherever it stands in a script. */
const PLAIN = /^[\p{L}\p{N}_@+:,./=-]*$/u;
/** The comments and empty lines before the first command, which is where Slurm reads directives. */
const HEADER = /^(?:[ \t]*(?:#[^\n]*)?(?:\n|$))*/;

type TextFor = (key: string) => string;

/** What stands between the braces of each field, such as `job_name` or `num_nodes:02d`. */
export function fieldsIn(template: string): string[] {
  return [...new Set([...template.matchAll(TOKEN)].flatMap(([, field]) => field || []))];
}

/**
 * Fills the template, a Python format string, into a script that needs nothing of sortie's. Plain values are written
 * in place, as the original writes them. Others are quoted in a directive, and become variables in the shell text.
 */
export function renderScript(template: string, fields: Record<string, string>): string {
  checkFields(template, fields);
  const texts = new Map(Object.entries(fields).map(([field, text]) => [keyOf(field), text]));
  const textFor: TextFor = (key) => texts.get(key) as string;
  const pieces = parseFormat(template);
  const unprintable = keysIn(pieces).find((key) => /\p{Cc}/u.test(textFor(key)));
  if (unprintable) throw usageError(`maester: ${unprintable} holds a control character.`, 'Give one line of text.');
  const header = HEADER.exec(template)?.[0] ?? '';
  const lines = header.split(/(?<=\n)/).map((line, index) => headerLine(parseFormat(line), index + 1, textFor));
  return lines.join('') + body(parseFormat(template.slice(header.length)), header, textFor);
}

function checkFields(template: string, fields: Record<string, string>): void {
  for (const { 0: token, 1: field = '', index } of template.matchAll(TOKEN)) {
    if (/^(\{\{|\}\}|[^{}])/.test(token) || Object.hasOwn(fields, field)) continue;
    throw usageError(
      `${TEMPLATE}:${lineAt(template, index)}: ${token} is not a field.`,
      `Write {{ and }} for the shell's own braces. A field names a key of ${CONFIG_PY}, as in {job_name}.`,
    );
  }
}

function parseFormat(text: string): Piece[] {
  return [...text.matchAll(TOKEN)].map(([token, field]) => {
    if (field) return { key: keyOf(field) };
    return token === '{{' || token === '}}' ? token.charAt(0) : token;
  });
}

/** A name that a placeholder and a shell variable can have. */
function keyOf(field: string): string {
  return field.replace(/\W/g, (sign) => `_${sign.charCodeAt(0)}_`);
}

function headerLine(pieces: Piece[], line: number, textFor: TextFor): string {
  const filled = fill(pieces, textFor);
  const isPlain = keysIn(pieces).every((key) => textFor(key) !== '' && PLAIN.test(textFor(key)));
  if (isPlain || !filled.startsWith('#SBATCH')) return filled;
  // The line is split into options first, so that a value cannot add one.
  const directives = sbatch.optionsOfScript('\n'.repeat(line - 1) + withPlaceholders(pieces), TEMPLATE, textFor);
  const words = directives.filter(({ value }) => value !== '').map(directiveWord);
  if (words.length) return `#SBATCH ${words.join(' ')}\n`;
  return `# No ${directives.map(({ name }) => name).join(' or ')} is set.\n`;
}

function directiveWord({ name, value }: SbatchOption): string {
  const isBare = value === undefined || !/[\s"'\\#]/.test(value);
  return sbatch.formatOption({ name, value: isBare ? value : `"${value.replace(/["\\]/g, '\\$&')}"` });
}

function body(pieces: Piece[], header: string, textFor: TextFor): string {
  const rest = pieces.map((piece) =>
    typeof piece !== 'string' && PLAIN.test(textFor(piece.key)) ? textFor(piece.key) : piece,
  );
  if (keysIn(rest).length === 0) return fill(rest, textFor);
  const variableFor = (key: string): string => `maester_${key}`;
  const { text, uses } = fillShell(withPlaceholders(rest), variableFor);
  const interpreter = /^#!(.*)/.exec(header)?.[1] ?? 'sh';
  const isShell = interpreter.split(/\s+/).some(isPosixShell);
  const unsafe = uses.find(({ hazard }) => hazard || !isShell);
  if (unsafe) {
    throw usageError(
      `${TEMPLATE} has {${unsafe.key}} ${unsafe.hazard ?? `in a script for ${interpreter}`}, where ${JSON.stringify(textFor(unsafe.key))} would be read as code.`,
      'Give a value of letters, digits and _@+:,./=- alone.',
    );
  }
  const assignments = [...new Set(keysIn(uses))].map((key) => `${variableFor(key)}=${quote(textFor(key))}\n`);
  return assignments.join('') + text;
}

/** In sortie's own spelling, in which literal text that looks like a placeholder has its braces doubled. */
function withPlaceholders(pieces: Piece[]): string {
  // No text file holds a NUL.
  return fill(pieces, (key) => `\0${key}\0`)
    .replace(/\{\{ *[\p{L}_][\p{L}\p{N}_.-]* *\}\}/gu, '{{$&}}')
    .replace(/\0(\w+)\0/g, '{{$1}}');
}
