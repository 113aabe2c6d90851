import { usageError } from '../../errors.ts';

/** One option of sbatch, under its full long name. */
export interface SbatchOption {
  name: string;
  value?: string;
}

type Takes = 'value' | 'optional value' | 'nothing';

/** sbatch's options, each with its letter if it has one. */
const SPELLINGS: Record<Takes, string> = {
  value: `
    account/A acctg-freq array/a batch bb bbf begin/b chdir/D cluster cluster-constraint clusters/M comment
    constraint/C container container-id core-spec/S cores-per-socket cpu-freq cpus-per-gpu cpus-per-task/c deadline
    delay-boot dependency/d distribution/m error/e exclude/x export export-file extra extra-node-info/B gid gpu-bind
    gpu-freq gpus/G gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint input/i job-name/J
    kill-on-invalid-dep licenses/L mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network
    nodefile/F nodelist/w nodes/N ntasks/n ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode
    output/o partition/p power prefer priority profile qos/q reservation segment signal sockets-per-node switches
    tasks-per-node thread-spec threads-per-core time/t time-min tmp tres-bind tres-per-task uid wait-all-nodes wckey
    wrap`,
  'optional value': 'exclusive get-user-env nice no-kill/k oom-kill-step propagate requeue resv-ports',
  nothing: `
    consolidate-segments contiguous help/h hold/H ignore-pbs no-requeue overcommit/O oversubscribe/s parsable quiet/Q
    reboot spread-job spread-segments stepmgr test-only usage use-min-nodes verbose/v version/V wait/W`,
};

interface KnownOption {
  name: string;
  letter?: string;
  takes?: Takes;
}

const KNOWN: KnownOption[] = Object.entries(SPELLINGS).flatMap(([takes, spellings]) =>
  spellings
    .trim()
    .split(/\s+/)
    .map((spelling) => spelling.split('/'))
    .map(([name = '', letter]) => ({ name, letter, takes: takes as Takes })),
);

/** Reads words as sbatch does. Long options that it does not know pass, as plugins and newer versions add some. */
export function parseOptions(words: string[]): SbatchOption[] {
  const pending = [...words];
  const options: SbatchOption[] = [];
  for (let word = pending.shift(); word !== undefined; word = pending.shift()) {
    const [, long, attached] = /^--([A-Za-z][\w-]*)(?:=(.*))?$/s.exec(word) ?? [];
    const [, letter, rest] = /^-([A-Za-z])(.+)?$/s.exec(word) ?? [];
    if (long) options.push(complete(byName(long), attached, pending));
    else if (!letter) throw strayWord(word);
    else {
      const option = byLetter(letter);
      const restIsLetters = option.takes === 'nothing' && rest !== undefined;
      if (restIsLetters) pending.unshift(`-${rest}`);
      options.push(complete(option, restIsLetters ? undefined : rest, pending));
    }
  }
  return options;
}

export function formatOption({ name, value }: SbatchOption): string {
  return value === undefined ? `--${name}` : `--${name}=${value}`;
}

/** As for sbatch, the last option of a name counts. */
export function valueIn(options: SbatchOption[], name: string): string | undefined {
  return options.findLast((option) => option.name === name)?.value;
}

/** Takes the value from `pending` if it was not attached. */
function complete({ name, takes }: KnownOption, attached: string | undefined, pending: string[]): SbatchOption {
  if (attached !== undefined && takes === 'nothing') throw usageError(`--${name} takes no value.`, `Write --${name}.`);
  if (attached !== undefined) return { name, value: attached };
  const next = pending[0];
  if (takes === 'value' && (next === undefined || next.startsWith('--'))) {
    throw usageError(`--${name} needs a value.`, `Write --${name}=VALUE.`);
  }
  const nextIsValue = takes === 'value' || (takes === undefined && next !== undefined && !next.startsWith('-'));
  return nextIsValue ? { name, value: pending.shift() } : { name };
}

function byName(start: string): KnownOption {
  const matches = KNOWN.filter(({ name }) => name.startsWith(start));
  const exact = matches.find(({ name }) => name === start);
  if (exact || matches.length <= 1) return exact ?? matches[0] ?? { name: start };
  throw usageError(`--${start} is ambiguous.`, `Write one of: ${matches.map(formatOption).join(', ')}.`);
}

function byLetter(letter: string): KnownOption {
  const option = KNOWN.find((known) => known.letter === letter);
  if (option) return option;
  throw usageError(`sbatch has no option -${letter}.`, 'See man sbatch.');
}

function strayWord(word: string): Error {
  if (/^(hetjob|packjob|:)$/i.test(word)) {
    return usageError(
      'A heterogeneous job needs a batch script.',
      'There, put a line #SBATCH hetjob between its parts.',
    );
  }
  return usageError(
    `${JSON.stringify(word)} is not an sbatch option.`,
    'Write --option=value, with plain dashes and no spaces around the =. Quote a value that has spaces.',
  );
}
