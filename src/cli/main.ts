import { CommanderError } from 'commander';
import { SortieError, systemCode, usageError } from '../errors.ts';
import { EXIT } from '../model/status.ts';
import { onSuspendedHolder } from '../system/lock.ts';
import { exactArguments, splitAtDashes } from './arguments.ts';
import { offeringTrust } from './commands/trust.ts';
import { buildProgram } from './program.ts';
import type { Session } from './session.ts';
import { Terminal } from './terminal.ts';

/** What a shell reports for a program that SIGPIPE ended. */
const EXIT_BROKEN_PIPE = 141;

/** What to write in place of the sbatch options that people type from habit. */
const SLURM_FLAGS: [RegExp, string][] = [
  [/'(--partition|-p)\b/, 'Use --queue.'],
  [/'--(gres|gpus-per-node)\b/, 'Use --gpus.'],
  [/'--mem\b/, 'Use --memory.'],
  [/'--cpus-per-task\b/, 'Use --cpus.'],
  [
    /'--(qos|constraint|exclude|nodelist|exclusive|reservation|signal|mail-\w+|ntasks[\w-]*)\b/,
    "Pass Slurm's own options on as in --sbatch=--qos=high.",
  ],
];

export async function main(): Promise<void> {
  const { own, afterDashes } = splitAtDashes(exactArguments());
  const terminal = new Terminal(own.includes('--json'));
  const session: Session = {
    terminal,
    options: {
      signal: interruptSignal(),
      interactive: terminal.canPrompt,
      onNote: (note) => terminal.say(note, terminal.err.yellow),
      onProgress: (progress) => terminal.progress(progress),
    },
  };
  onSuspendedHolder((note) => terminal.say(note, terminal.err.yellow));
  // As in `sortie logs | head`. A job is not affected.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => process.exit(systemCode(error) === 'EPIPE' ? EXIT_BROKEN_PIPE : EXIT.failure));
  }
  const program = buildProgram(async (work) => {
    process.exitCode = await offeringTrust(session, work);
  }, afterDashes);
  try {
    await program.parseAsync(own, { from: 'user' });
  } catch (error) {
    process.exitCode = error instanceof CommanderError ? reportMisuse(terminal, error, own) : report(terminal, error);
  }
}

/** The first Ctrl-C stops in good order, and the second at once. */
function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  process.on('SIGINT', () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort()));
  return controller.signal;
}

function reportMisuse(terminal: Terminal, error: CommanderError, [name]: string[]): number {
  if (error.exitCode === 0) return 0;
  if (error.code === 'commander.help') return EXIT.usage;
  const [cause = '', suggestion] = error.message.replace(/^error: /, '').split('\n');
  const isOption = error.code === 'commander.unknownOption';
  const help = `See \`sortie ${error.code === 'commander.unknownCommand' || name?.startsWith('-') ? '' : `${name} `}--help\`.`;
  const slurmWay = name === 'run' && isOption ? SLURM_FLAGS.find(([flags]) => flags.test(cause))?.[1] : undefined;
  const hint =
    slurmWay ??
    suggestion?.replace(/^\(|\)$/g, '') ??
    (isOption && name === 'run' ? `The job's own flags go after \`--\`. ${help}` : help);
  return report(terminal, usageError(`${cause.charAt(0).toUpperCase()}${cause.slice(1)}`, hint));
}

function report(terminal: Terminal, error: unknown): number {
  const { kind, message, hint } =
    error instanceof SortieError
      ? error
      : {
          kind: 'internal',
          message: String((error as Error)?.stack ?? error),
          hint: 'This is a bug in sortie. Please report it.',
        };
  if (kind === 'interrupted') terminal.say(message);
  else terminal.say(`sortie: ${message}`, terminal.err.red);
  if (hint) terminal.say(hint);
  terminal.result({ error: { kind, message, hint } }, () => '');
  return kind === 'usage' ? EXIT.usage : kind === 'interrupted' ? EXIT.interrupted : EXIT.failure;
}
