import { type Layout, layOut } from '../model/command-layout.ts';
import { type Form, formOf, wholeForm } from '../model/params.ts';
import type { Command, JobSpec } from '../model/spec.ts';
import { pointOf } from '../model/sweep.ts';
import { HYDRA_FILTER, hydraText, textFor } from '../text/hydra.ts';
import { textOf } from '../text/param-tree.ts';
import { fill, type Piece } from '../text/placeholders.ts';
import { quote, quoteAll } from '../text/shell-words.ts';

/** A sweep asks once for each task. */
const layouts = new WeakMap<Command, Layout>();

/** Shell words that are the job's command. They follow `valueLines`. */
export function commandWords(spec: JobSpec): string {
  const { command } = spec;
  const layout = layoutOf(spec);
  const words = layout.words.map((pieces) => shellWord(spec, pieces, layout)).join(' ');
  switch (command.kind) {
    case 'argv':
      return words;
    case 'shell':
      return `"$sortie_shell" -c ${words}`;
    case 'script':
      // Through its interpreter, so that it also runs from a noexec mount.
      return `${quoteAll(command.interpreter)} "$sortie_dir/script" ${words}`.trimEnd();
  }
}

/** Enters a script's `--chdir`. An empty folder is not part of a snapshot, so one in the project is made. */
export function chdirLine({ command }: JobSpec): string | undefined {
  if (command.kind !== 'script' || !command.chdir) return undefined;
  const folder = quote(command.chdir.replace(/^(?!\/)/, './'));
  const entering = `${command.chdir.startsWith('/') ? '' : `mkdir -p ${folder} && `}cd -P ${folder}`;
  return `${entering} || sortie_fail "$(uname -n) cannot enter the script's --chdir"`;
}

/** The copy of a batch script that the job runs. */
export function scriptText(spec: JobSpec): string {
  return fill(layoutOf(spec).script, (key) => fixedText(spec, key) ?? '');
}

/** Shell lines that set what the command's placeholders need. In a sweep they follow the task's `pointLine`. */
export function valueLines(spec: JobSpec): string {
  const lines = [...layoutOf(spec).variables].map(([key, name]) => {
    const fixed = fixedText(spec, key);
    if (fixed !== undefined) return `export ${name}=${quote(fixed)}\n`;
    const form = formOf(spec, key) as Form;
    if (key.endsWith(HYDRA_FILTER)) return `${name}=$(printf '%b' "$sortie_h${form[0]}")\nexport ${name}\n`;
    return form.length === 1 ? sweptTextLines(name, form[0] as number) : `export ${name}=${formWord(form)}\n`;
  });
  return lines.join('');
}

/**
 * One line of shell text, with no line break in it, that sets a task's swept values. `sortie_jN` is a value as JSON.
 * Text that JSON escapes comes again as `sortie_tN`, in the form of printf's `%b`. `sortie_hN` is that form of the value
 * in Hydra's grammar.
 */
export function pointLine(spec: JobSpec, task: number): string {
  // Where no scheduler gives the ids of an array, they are read from these lines.
  if (spec.sweep?.array) return `: ${task}`;
  const assignments = (spec.sweep ? pointOf(spec.sweep, task) : []).flatMap(([key, json], column) => [
    `sortie_j${column}=${quote(json)}`,
    ...(json.startsWith('"') && json.includes('\\') ? [`sortie_t${column}=${onOneLine(textOf(json))}`] : []),
    ...(layoutOf(spec).variables.has(key + HYDRA_FILTER) ? [`sortie_h${column}=${onOneLine(hydraText(json))}`] : []),
  ]);
  const values = assignments.join(' ') || ':';
  // So too the indices of a run that has only some tasks.
  return spec.sweep?.only ? `: ${task} && ${values}` : values;
}

function onOneLine(text: string): string {
  return quote(text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n').replaceAll('\r', '\\r').replaceAll('\0', ''));
}

/** Defines the shell function `print_params`, which prints `paramsJson`. In a sweep it is called after `pointLine`. */
export function writeParams(spec: JobSpec): string {
  return `print_params() { printf '%s\\n' ${formWord(wholeForm(spec))}; }\n`;
}

/** A job without parameters has no placeholders. */
function layoutOf({ command, params, sweep }: JobSpec): Layout {
  if (params || sweep?.axes.length) {
    if (!layouts.has(command)) layouts.set(command, layOut(command));
    return layouts.get(command) as Layout;
  }
  const script = command.kind === 'script' ? [command.text] : [];
  return { words: writtenWords(command).map((word) => [word]), script, uses: [], variables: new Map() };
}

function writtenWords(command: Command): string[] {
  return command.kind === 'shell' ? [command.line] : command.kind === 'argv' ? command.argv : command.args;
}

/** The text of a value that is the same in every task. */
function fixedText(spec: JobSpec, key: string): string | undefined {
  const form = formOf(spec, key);
  if (!form) throw new Error(`The job has no parameter ${key}.`);
  return form.every((part) => typeof part === 'string') ? textFor(key, form.join('')) : undefined;
}

function shellWord(spec: JobSpec, pieces: Piece[], { variables }: Layout): string {
  let [word, literal] = ['', ''];
  for (const piece of pieces) {
    const text = typeof piece === 'string' ? piece : fixedText(spec, piece.key);
    literal += text ?? '';
    if (typeof piece === 'string' || text !== undefined) continue;
    word += `${literal && quote(literal)}"$${variables.get(piece.key)}"`;
    literal = '';
  }
  return word && !literal ? word : word + quote(literal);
}

function formWord(form: Form): string {
  return form.map((part) => (typeof part === 'string' ? quote(part) : `"$sortie_j${part}"`)).join('');
}

/** The dot keeps a value's last line breaks, which `$(...)` would drop. */
function sweptTextLines(name: string, column: number): string {
  return `case $sortie_j${column} in
  \\"*\\\\*) ${name}=$(printf '%b.' "$sortie_t${column}"); ${name}=\${${name}%.} ;;
  \\"*) ${name}=\${sortie_j${column}#\\"}; ${name}=\${${name}%\\"} ;;
  *) ${name}=$sortie_j${column} ;;
esac
export ${name}
`;
}
