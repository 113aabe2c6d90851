import type { Command } from 'commander';
import { usageError } from '../../errors.ts';
import { type CopyOptions, copy, loginRun } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { oneLine } from '../../text/layout.ts';
import { exactEnvironment } from '../arguments.ts';
import { type Perform, repeatable } from '../options.ts';
import type { Session } from '../session.ts';

export function addLoginNodeCommands(program: Command, perform: Perform, afterDashes: string[]): void {
  program
    .command('copy')
    .description("copy a file, or a folder's new and changed files, to, from or between clusters")
    .argument('<SOURCE>', 'a path here, or CLUSTER:PATH')
    .argument('<TARGET>', 'the same for where it goes')
    .option('--exclude <name>', 'leave out files and folders of this name (repeatable)', repeatable)
    .option('--dry-run', 'list what would be copied')
    .action((source, target, flags) => perform((session) => copyCommand(session, source, target, flags)));
  program
    .command('login-run')
    .description("run a command on a cluster's login node, in the folder and environment of a job")
    .usage('[options] CLUSTER -- COMMAND...')
    .argument('<CLUSTER>', 'a cluster, or an ssh host')
    .argument('[COMMAND...]', 'an argv, which meets no shell')
    .action((on, command) => perform((session) => loginRunCommand(session, on, [...command, ...afterDashes])));
}

async function copyCommand(
  { terminal, options }: Session,
  source: string,
  target: string,
  { exclude, dryRun }: CopyOptions,
): Promise<number> {
  const copied = await copy(source, target, { ...options, exclude, dryRun });
  const { files, bytes, unchanged, setAside, problems } = copied;
  for (const { path, as } of setAside) terminal.say(`The target had its own ${path}. That is now ${as}.`);
  for (const problem of problems) terminal.say(problem, terminal.err.red);
  terminal.say(
    `${dryRun ? 'Would copy' : 'Copied'} ${countOf(files.length, 'file')} (${formatBytes(bytes)}); ${unchanged} unchanged.`,
  );
  terminal.result(copied, () => (dryRun ? files.map((path) => `${oneLine(path)}\n`).join('') : ''));
  return problems.length ? EXIT.failure : 0;
}

async function loginRunCommand({ terminal, options }: Session, on: string, command: string[]): Promise<number> {
  if (!command.length) throw usageError('There is nothing to run.', `Try: sortie login-run ${on} -- hostname`);
  const exitCode = await loginRun({ on, command }, { ...options, env: exactEnvironment(), ...terminal.lend() });
  terminal.result({ exitCode });
  return exitCode;
}
