import { basename } from 'node:path';
import { type SortieError, usageError } from '../../errors.ts';
import { nearest } from '../../text/suggest.ts';
import { CONFIG_PY } from './config-class.ts';

export interface CommandLine {
  configFile?: string;
  yes: boolean;
  help: boolean;
  /** The other words, which pydantic-settings parses. */
  args: string[];
}

function badFlag(cause: string, fix: string | undefined): SortieError {
  return usageError(`maester: ${cause}`, fix);
}

export const HELP = `Usage: sortie compat maester [--config-file FILE] [--KEY VALUE...]

Writes DUMP_DIR/JOB_NAME/ with config.json and slurm.sh, and submits it to Slurm.
Flags beat the file, and the file beats SUBMIT_KEY variables. ${CONFIG_PY} has the keys.

Options:
  --config-file FILE  a TOML file of keys
  --validate-only     stop after the checks
  --dry-run           write the job folder, and submit nothing
  -y, --yes           answer yes to every question
`;

const SWEEP = 'Run `sortie import`, then `sortie run JOB --sweep points.csv`, with a job_name for each point.';
const KEEP_GOING = 'Run `sortie import`, then `sortie run JOB --requeue`, which goes on until the job succeeds.';

/** The original's sibling scripts, and the subcommands of `sweep.py`. */
const NOT_COVERED: Record<string, [name: string, instead: string]> = {
  sweep: ['sweep.py', SWEEP],
  job_manager: ['job_manager.py', KEEP_GOING],
  submit: ['sweep.py submit', SWEEP],
  status: ['sweep.py status', 'Use `sortie status ID`.'],
  cancel: ['sweep.py cancel', 'Use `sortie cancel ID`.'],
  retry: ['sweep.py retry', 'Use `sortie rerun ID --failed`.'],
  summarize: ['sweep.py summarize', 'Use `sortie status ID --sort METRIC`.'],
  plot: ['sweep.py plot', 'Plot the table that `sortie status ID --csv` prints.'],
};

export function readCommandLine(args: string[]): CommandLine {
  const line: CommandLine = { yes: false, help: false, args: [] };
  const pending = [...args];
  for (let arg = pending.shift(); arg !== undefined; arg = pending.shift()) {
    if (arg === '--yes' || arg === '-y') line.yes = true;
    else if (arg === '--help' || arg === '-h') line.help = true;
    else if (/^--config[-_]file(=|$)/.test(arg)) {
      line.configFile = arg.split(/=(.*)/s)[1] ?? pending.shift();
      if (!line.configFile || line.configFile.startsWith('--'))
        throw badFlag('--config-file needs a value.', 'Write --config-file FILE.');
    } else if (!line.args.length && !arg.startsWith('--')) throw strayWord(arg);
    else line.args.push(arg);
  }
  return line;
}

/** The dotted keys that these words have flags for. */
export function keysOfFlags(args: string[]): string[] {
  return args.flatMap((word) => /^--([\w.-]+)(=|$)/.exec(word)?.[1]?.replaceAll('-', '_') ?? []);
}

export function flagOf(key: string): string {
  return `--${key.replaceAll('_', '-')}`;
}

/** Puts the parser's complaint in terms of config.py's keys, if it is about a flag that has none. */
export function badFlags(complaint: string, args: string[], keys: string[]): SortieError {
  const cause = complaint.replace('error parsing CLI: ', '');
  const unknown = keysOfFlags(cause.startsWith('unrecognized') ? args : []).find((key) => !keys.includes(key));
  if (!unknown) return badFlag(`${cause}.`, 'Write --KEY VALUE, and lists as a,b. --help lists the keys.');
  return badFlag(`${flagOf(unknown)} names no key of ${CONFIG_PY}.`, fixFor(unknown, keys));
}

function fixFor(unknown: string, keys: string[]): string {
  if (unknown === 'json') return 'Write sortie compat --json maester.';
  const negated = unknown.replace(/(^|\.)no_/, '$1');
  if (keys.includes(negated)) return `Write ${flagOf(negated)} false.`;
  const [, outer = '', name] = /^(.*)\.(.*)$/.exec(unknown) ?? [];
  if (keys.includes(outer) && !keys.some((key) => key.startsWith(`${outer}.`)))
    return `For an entry of a dict, write ${flagOf(outer)} '{"${name}": VALUE}'.`;
  const close = nearest(flagOf(unknown), ['--config-file', '--yes', ...keys.map(flagOf)]);
  return close ? `Did you mean ${close}?` : '--help lists the keys.';
}

function strayWord(word: string): SortieError {
  const name = basename(word, '.py').replaceAll('-', '_');
  const [sibling, instead] = (Object.hasOwn(NOT_COVERED, name) && NOT_COVERED[name]) || [];
  if (sibling) return badFlag(`sortie does not cover ${sibling}.`, instead);
  const fix = word.endsWith('.toml') ? `Write --config-file ${word}.` : 'Write --KEY VALUE, and lists as a,b.';
  return badFlag(`${JSON.stringify(word)} is not a flag.`, fix);
}
