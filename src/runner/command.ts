import { paramsJson } from '../job/params.ts';
import { quote, quoteAll } from '../job/shell-words.ts';
import type { JobSpec } from '../job/spec.ts';

/** Shell words that are the job's command. They follow `valueLines`. */
export function commandWords({ command }: JobSpec): string {
  switch (command.kind) {
    case 'argv':
      return quoteAll(command.argv);
    case 'shell':
      return `"$sortie_shell" -c ${quote(command.line)}`;
    case 'script':
      // Through its interpreter, so that it also runs from a noexec mount.
      return `${quoteAll(command.interpreter)} "$sortie_dir/script" ${quoteAll(command.args)}`.trimEnd();
  }
}

/** The copy of a batch script that the job runs. */
export function scriptText({ command }: JobSpec): string {
  return command.kind === 'script' ? command.text : '';
}

/** Shell lines that set what the command's placeholders need. In a sweep they follow the task's `pointLine`. */
export function valueLines(_spec: JobSpec): string {
  return '';
}

/** One line of shell text, with no line break in it, that sets a task's swept values. */
export function pointLine(_spec: JobSpec, _task: number): string {
  return ':';
}

/** Defines the shell function `print_params`, which prints `paramsJson`. In a sweep it is called after `pointLine`. */
export function writeParams(spec: JobSpec): string {
  return `print_params() { printf '%s\\n' ${quote(paramsJson(spec))}; }\n`;
}
