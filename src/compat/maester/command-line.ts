import { basename } from 'node:path';
import { usageError } from '../../job/errors.ts';
import { DEFAULTS, flagOf, KINDS } from './keys.ts';

export interface CommandLine {
  configFile?: string;
  yes: boolean;
  help: boolean;
  allowedKeys: string[];
  /** In order. Which keys exist is known only once the config file has been read. */
  flags: { flag: string; word: string | undefined }[];
}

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

/** A flag is never taken for the start of a longer one: it may be a key of another branch. */
export function readCommandLine(args: string[]): CommandLine {
  const line: CommandLine = { yes: false, help: false, allowedKeys: [], flags: [] };
  const pending = [...args];
  for (let arg = pending.shift(); arg !== undefined; arg = pending.shift()) {
    if (arg === '--yes' || arg === '-y') line.yes = true;
    else if (arg === '--help' || arg === '-h') line.help = true;
    else if (!/^--[^=]/.test(arg)) throw strayWord(arg);
    else {
      const [written = '', attached] = arg.split(/=(.*)/s);
      const flag = written.replaceAll('_', '-');
      const word = attached ?? (/^(--.*|-[yh])$/s.test(pending[0] ?? '') ? undefined : pending.shift());
      if (flag === '--config-file') line.configFile = required(flag, word || undefined);
      else if (flag === '--allow-key') line.allowedKeys.push(...keysIn(required(flag, word)));
      else line.flags.push({ flag, word });
    }
  }
  return line;
}

export function required(flag: string, word: string | undefined): string {
  if (word !== undefined) return word;
  throw usageError(`maester: ${flag} needs a value.`, `Write ${flag} VALUE.`);
}

export function helpText(): string {
  const rows = [...KINDS].map(([key, kind]) => {
    const fallback = Object.hasOwn(DEFAULTS, key) && kind !== 'table' && DEFAULTS[key as keyof typeof DEFAULTS];
    return `  ${flagOf(key)} ${kind.toUpperCase()}${fallback ? ` (default: ${fallback})` : ''}\n`;
  });
  return `Usage: sortie compat maester [--config-file FILE] [--KEY VALUE...]

Writes DUMP_DIR/JOB_NAME/ with config.json and slurm.sh, and submits it to Slurm.
Flags beat the file, and the file beats SUBMIT_KEY variables.

Options:
  --config-file FILE  a TOML file of keys
  --validate-only     stop after the checks
  --dry-run           write the job folder, and submit nothing
  -y, --yes           answer yes to every question
  --allow-key KEY     take a flag for a key that is neither below nor in the file

Keys:
${rows.sort().join('')}`;
}

function keysIn(word: string): string[] {
  return word.split(',').map((name) => name.trim().replace(/^--/, '').replaceAll('-', '_'));
}

function strayWord(word: string): Error {
  const name = basename(word, '.py').replaceAll('-', '_');
  const [sibling, instead] = (Object.hasOwn(NOT_COVERED, name) && NOT_COVERED[name]) || [];
  if (sibling) return usageError(`maester: sortie does not cover ${sibling}.`, instead);
  const fix = word.endsWith('.toml') ? `Write --config-file ${word}.` : 'Write --KEY VALUE, and lists as a,b.';
  return usageError(`maester: ${JSON.stringify(word)} is not a flag.`, fix);
}
