import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { usageError } from '../../errors.ts';
import { isFolder } from '../../system/local-paths.ts';
import { parseFlags, toolCommand } from '../flags.ts';
import type { Invocation } from '../front-end.ts';
import { Settings } from './settings.ts';

/** What the scripts exit with if the result folder is missing. */
export const EXIT_NO_FOLDER = 1;

export function scriptCommand(name: string, summary: string): Command {
  return toolCommand(name, summary)
    .option('-o, --output-dir <dir>', 'the result folder (default: logs)', folderName)
    .option('--tool-dir <dir>', 'the folder with settings.py and yaml/ (default: the current one)', folderName);
}

/** An empty name, as from a variable that is not set, would stand for the current folder. */
function folderName(text: string): string {
  if (text) return text;
  throw new InvalidArgumentError('It must name a folder.');
}

export function typeOption(): Option {
  const types = ['training', 'distributed', 'interactive'];
  return new Option('-t, --workload-type <type>', 'the kind of workload').choices(types);
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text.trim()) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

export function amount(text: string): number {
  if (/^(\d{1,6}\.?\d*|\.\d+)$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('It must be a number such as 2 or 0.5.');
}

/** A script's flags, its settings, and the two folders. `dir` is as the user wrote it. */
export function readInput<Flags>(
  command: Command,
  { args, options }: Invocation,
): { flags: Flags; settings: Settings; toolDir: string; dir: string } {
  const { flags } = parseFlags<Flags & { outputDir?: string; toolDir?: string }>(command, args);
  const toolDir = resolve(options.cwd, flags.toolDir ?? '');
  if (!isFolder(toolDir)) throw usageError(`${toolDir} is not a folder.`, 'Check --tool-dir.');
  const settings = new Settings(toolDir);
  return { flags, settings, toolDir, dir: flags.outputDir ?? settings.text('DEFAULT_OUTPUT_DIR') ?? 'logs' };
}
