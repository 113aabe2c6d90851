import { randomBytes } from 'node:crypto';
import { Option } from 'commander';
import { usageError } from '../../errors.ts';
import { parseFlags, toolCommand } from '../flags.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { bps, bqstat } from './cluster-commands.ts';
import { bdel, bjobs, blogOfPods, bpods } from './job-commands.ts';
import type { Entry } from './job-list.ts';
import { thenFetching } from './own-jobs.ts';
import { run } from './run.ts';
import { type Tool, Variables } from './variables.ts';

/** The port's `bj` and `bd` see only the Jobs that go through Kueue. */
const isQueued = ({ own, listed }: Entry): boolean => Boolean(own ?? listed?.queue);

const SIBLINGS = {
  bj: (invocation, variables) => bjobs(invocation, variables, isQueued),
  bd: (invocation, variables) => bdel(invocation, variables, isQueued),
  bl: blogOfPods,
  bp: bpods,
  bq: thenFetching((invocation, variables) => bqstat(invocation, variables, 'GPUs: ')),
  bps: thenFetching(bps),
} satisfies Record<string, Tool>;

/** The flags of `br`, by the variable of brun's that each stands for. */
const VALUES = {
  GPU: '--gpu',
  IMAGE: '--image',
  NAME: '--name',
  JOBID: '--job-id',
  JOB_WAIT_TMOUT: '--timeout',
  MAX_SEC: '--max-sec',
  GPU_NUMREQ: '--gpu-numreq',
  GPU_NUMLIM: '--gpu-numlim',
};
const SWITCHES = { CONTEXT: '--context', WAIT: '--wait', JOB_DELETE: '--job-delete' };

/** The Python port's command line, which has flags where brun has variables. */
export function batchtools(invocation: Invocation): Promise<Outcome> {
  const names = ['br', ...Object.keys(SIBLINGS)];
  const top = toolCommand('batchtools', "brun's Python port")
    .usage(`[-v] ${names.join('|')} ...`)
    .option('-v, --verbose', 'as VERBOSE=1');
  const [own, [name = '', ...args]] = splitAtOperand(invocation.args, () => false);
  const common = { VERBOSE: parseFlags<{ verbose?: boolean }>(top, own).flags.verbose ? '1' : '0' };
  if (name === 'br') return br({ ...invocation, args }, common);
  if (!Object.hasOwn(SIBLINGS, name)) {
    const cause = name ? `batchtools has no command ${name}.` : 'batchtools needs a command.';
    throw usageError(cause, `Its commands are ${names.join(', ')}. To wait for a job: sortie compat bwait JOB`);
  }
  const command = toolCommand(`batchtools ${name}`, 'See docs/compat/brun.md').argument('[NAME...]');
  const { operands } = parseFlags(command, args);
  const sibling: Tool = SIBLINGS[name as keyof typeof SIBLINGS];
  return sibling({ ...invocation, args: operands }, new Variables(common));
}

function br(invocation: Invocation, common: Record<string, string>): Promise<Outcome> {
  const command = toolCommand('batchtools br', 'Run a command as a Job').usage('[options] COMMAND...');
  for (const [variable, flag] of Object.entries(VALUES)) command.option(`${flag} <value>`, `as ${variable}`);
  for (const [variable, flag] of Object.entries(SWITCHES))
    command.option(flag, `as ${variable}=1, the default`).option(flag.replace('--', '--no-'), `as ${variable}=0`);
  const takesValue = (word: string): boolean => Object.values(VALUES).some((flag) => flag.startsWith(word));
  const [own, args] = splitAtOperand(invocation.args, takesValue);
  const { flags } = parseFlags<Record<string, string | boolean | undefined>>(command, own);

  const spellings = { ...VALUES, ...SWITCHES };
  const values: Record<string, string> = { ...common, JOBID: randomBytes(16).toString('hex') };
  for (const [variable, flag] of Object.entries(spellings)) {
    const value = flags[new Option(flag).attributeName()];
    if (value !== undefined) values[variable] = typeof value === 'string' ? value : String(Number(value));
  }
  const brun: Tool = (given, variables) => run(given, variables, { isPort: true });
  return thenFetching(brun)({ ...invocation, args }, new Variables(values, spellings));
}

/** Flags end at the first operand or at `--`. Those that follow are the job's own. */
function splitAtOperand(words: string[], takesValue: (flag: string) => boolean): [string[], string[]] {
  let at = 0;
  while (words[at]?.startsWith('-') && words[at] !== '--') at += takesValue(words[at] as string) ? 2 : 1;
  return [words.slice(0, at), words.slice(words[at] === '--' ? at + 1 : at)];
}
