import manifest from '../../../package.json' with { type: 'json' };
import { usageError } from '../../errors.ts';
import { suggestion } from '../../text/suggest.ts';
import type { FrontEnd } from '../front-end.ts';
import { disableCommand, enableCommand, loginCommand } from './access.ts';
import { cleanCommand } from './clean.ts';
import { splitAfterOperand } from './command-line.ts';
import { shellCommand } from './shell.ts';
import { statusCommand } from './status.ts';
import { submitCommand } from './submit.ts';
import { runCommand, syncCommand } from './sync.ts';

const SUBCOMMANDS = new Map([
  ['submit', submitCommand],
  ['login', loginCommand],
  ['sync', syncCommand],
  ['status', statusCommand],
  ['run', runCommand],
  ['sh', shellCommand],
  ['clean', cleanCommand],
  ['enable', enableCommand],
  ['disable', disableCommand],
]);

/** What to do in place of the others. */
const REFUSED = new Map([
  ['init', 'Run the original once: uvx --from cluster-uv cluv init'],
  ['build', 'Build the image with cluv or Apptainer, or give `sortie run --image` one from a registry.'],
  ['sweep', 'Use `sortie run --sweep`.'],
]);

const cluv: FrontEnd = async (invocation) => {
  const [own, rest] = splitAfterOperand(invocation.args);
  const refused = own.find((word) => REFUSED.has(word));
  if (refused) throw usageError(`cluv: sortie does not cover ${refused}.`, REFUSED.get(refused));
  if (own.includes('--version')) {
    invocation.screen.print(`cluv (sortie) ${manifest.version}\n`);
    return { exitCode: 0 };
  }
  const names = [...SUBCOMMANDS.keys()];
  const name = own.find((word) => !word.startsWith('-'));
  if (name === undefined && own.some((word) => /^(-h|--help)$/.test(word))) {
    invocation.screen.print(`Usage: cluv [-v] [-q] {${names.join(',')}} ...\n\nEach command has a --help.\n`);
    return { exitCode: 0 };
  }
  const subcommand = SUBCOMMANDS.get(name ?? '');
  if (subcommand) return subcommand({ ...invocation, args: [...own.slice(0, -1), ...rest] });
  throw usageError(
    name ? `cluv has no command ${name}.` : 'cluv needs a command.',
    suggestion(name ?? '', names, 'commands'),
  );
};

export const commands: Record<string, FrontEnd> = { cluv };
