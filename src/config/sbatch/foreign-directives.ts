import { usageError } from '../../errors.ts';
import type { SbatchOption } from './options.ts';

type Translation = (value: string) => SbatchOption[];

/** Another scheduler's directives, which sbatch reads too. */
export interface Dialect {
  mark: string;
  /** The letters that take no value. */
  switches: string;
  /** The letters whose value sbatch reads and drops. */
  ignored: string;
  letters: Record<string, Translation>;
}

const as =
  (name: string): Translation =>
  (value) => [{ name, value }];

const BSUB: Dialect = {
  mark: '#BSUB',
  switches: 'x',
  ignored: '',
  letters: {
    c: as('chdir'),
    e: as('error'),
    J: as('job-name'),
    m: (hosts) => as('nodelist')(hosts.replaceAll(' ', ',')),
    M: (size) => as('mem-per-cpu')(size.replace(/\d$/, '$&K')),
    n: (range) => as('ntasks')(range.slice(range.indexOf(',') + 1)),
    o: as('output'),
    q: as('partition'),
    W: as('time'),
    x: () => [{ name: 'exclusive' }],
  },
};

const PBS: Dialect = {
  mark: '#PBS',
  switches: 'hIVz',
  ignored: 'cCIjkrSuVz',
  letters: {
    a: as('begin'),
    A: as('account'),
    d: as('chdir'),
    e: as('error'),
    h: () => [{ name: 'hold' }],
    J: as('array'),
    l: pbsResources,
    m: pbsMail,
    M: as('mail-user'),
    N: as('job-name'),
    o: as('output'),
    p: as('nice'),
    q: as('partition'),
    t: as('array'),
    v: as('export'),
    w: as('chdir'),
    W: pbsAttribute,
  },
};

/** In the order in which sbatch looks for them. It reads only the first that it finds. */
export const DIALECTS = [BSUB, PBS];

/** The words of one line, as the options that sbatch makes of them. */
export function translate({ mark, switches, ignored, letters }: Dialect, words: string[]): SbatchOption[] {
  const pending = [...words];
  const options: SbatchOption[] = [];
  for (let word = pending.shift(); word !== undefined; word = pending.shift()) {
    const [, letter = '', rest] = /^-([A-Za-z])(.+)?$/s.exec(word === '-cwd' ? '-c' : word) ?? [];
    const isSwitch = switches.includes(letter);
    if (isSwitch && rest) pending.unshift(`-${rest}`);
    const value = isSwitch ? '' : (rest ?? pending.shift());
    if (!letter || value === undefined || !(letters[letter] || ignored.includes(letter)))
      throw usageError(`sbatch cannot read ${word} in a ${mark} line.`, 'Write it as #SBATCH, or add --ignore-pbs.');
    options.push(...(letters[letter]?.(value) ?? []));
  }
  return options;
}

function pbsMail(letters: string): SbatchOption[] {
  const events = Object.entries({ b: 'BEGIN', e: 'END', a: 'FAIL' }).filter(([key]) => RegExp(key, 'i').test(letters));
  return as('mail-type')(/n/i.test(letters) ? 'NONE' : events.map(([, event]) => event).join(','));
}

function pbsAttribute(attribute: string): SbatchOption[] {
  const [, key = '', value = ''] = /^(umask|depend)=(.*)$/is.exec(attribute) ?? [];
  if (/umask/i.test(key)) throw usageError('sbatch has no option for this umask.', `Run umask ${value} in the script.`);
  return key ? as('dependency')(value) : [];
}

const withoutBytes = (size: string): string => size.replace(/b$/i, '');

const PBS_RESOURCES: Record<string, Translation> = {
  accelerator: (wanted) => (/^true/i.test(wanted) ? as('gres')('gpu:1') : []),
  cput: as('time'),
  file: (size) => as('tmp')(withoutBytes(size)),
  mem: (size) => as('mem')(withoutBytes(size)),
  mpiprocs: as('ntasks-per-node'),
  naccelerators: (count) => as('gres')(`gpu:${count}`),
  ncpus: as('mincpus'),
  nice: as('nice'),
  nodes: pbsNodes,
  pcput: as('time'),
  proc: as('constraint'),
  select: as('nodes'),
  walltime: as('time'),
};

function pbsResources(list: string): SbatchOption[] {
  // Colons part the resources of a `select`, and belong to the value of a time or of `nodes`.
  const pairs = list.split(',').flatMap((part) => (/^(select|ncpus|mpiprocs)=/i.test(part) ? part.split(':') : part));
  const options = pairs.flatMap((pair) => {
    const [, key = '', value = ''] = /^(\w+)=(.*)$/s.exec(pair) ?? [];
    return Object.hasOwn(PBS_RESOURCES, key) ? (PBS_RESOURCES[key]?.(value) ?? []) : [];
  });
  const count = (name: string): number => Number(options.find((option) => option.name === name)?.value);
  const cpusPerTask = count('mincpus') / count('ntasks-per-node');
  const isChunked = /\bselect=/.test(list) && cpusPerTask > 1;
  return isChunked ? [...options, ...as('cpus-per-task')(String(Math.floor(cpusPerTask)))] : options;
}

function pbsNodes(text: string): SbatchOption[] {
  const parts = text.split(/[+:]/);
  const sum = (pattern: RegExp): number => parts.reduce((all, part) => all + Number(pattern.exec(part)?.[1] ?? 0), 0);
  const nodes = sum(/^(\d+)/);
  const values = {
    nodes,
    ntasks: sum(/^ppn=(\d+)/) * (nodes || 1),
    'gpus-per-node': parts.findLast((part) => part.startsWith('gpus='))?.slice('gpus='.length),
    nodelist: parts.filter((part) => /^(?!ppn=|gpus=)[A-Za-z]/.test(part)).join(','),
  };
  return Object.entries(values).flatMap(([name, value]) => (value ? as(name)(String(value)) : []));
}
