import { usageError } from '../../errors.ts';
import { type SbatchOption, sbatch } from '../../index.ts';
import type { Input } from '../../text/input.ts';
import { anyText } from '../../text/readers.ts';
import { readSbatchVariable } from './sbatch-variables.ts';
import { type ClusterSettings, isEarlyForm, spelledValue } from './settings.ts';

/** Options of which Slurm takes one, so that a later one displaces the rest. */
const RIVALS = [/^mem(-per-(cpu|gpu))?$/, /^(no-)?requeue$/, /^cpus-per-(task|gpu)$/];
/** These go to the job in other ways than as options. */
const TAKEN_OUT = 'job-name input output error open-mode chdir wait test-only parsable quiet'.split(' ');

export interface Flag extends SbatchOption {
  /** Its line in the settings, unless it is from the command line. */
  input?: Input;
}

/** One allocation of one cluster: a word of `on`, and what sbatch is asked there. */
export interface Target {
  name: string;
  flags: Flag[];
  jobName?: string;
  output?: string;
  error?: string;
  input?: string;
  openMode?: string;
  chdir?: string;
  /** sbatch's `--wait` and `--test-only`. */
  waits: boolean;
  isTest: boolean;
}

export interface Listener {
  warn(text: string): void;
  /** Gets the refusal of a flag that sortie cannot pass on. The flag is dropped if this returns. */
  refuse(error: unknown): void;
}

/** As sbatch ranks them: variables, then configured flags, then those that were `typed`. */
export function targetsOf(cluster: ClusterSettings, typed: SbatchOption[], listener: Listener): Target[] {
  const variables = flagsOfVariables(cluster, listener);
  const isEarly = isEarlyForm(cluster);
  const named = (flag: Flag): Flag =>
    flag.name === 'job-name' && !isEarly ? { ...flag, value: `cluv-${flag.value}` } : flag;
  // Some sites' default is NONE, under which srun's tasks would lack the job's variables.
  const exported = isEarly ? [] : [{ name: 'export', value: 'ALL' }];
  const ranked = cluster.allocations.map((table) =>
    lastOfEach([...exported, ...variables, ...[...flagsOfTable(table), ...typed].map(named)]),
  );
  const distinct = [
    ...new Map(ranked.map((flags) => [JSON.stringify(flags.map(sbatch.formatOption)), flags])).values(),
  ];
  return distinct.map((flags) => ({
    name: distinct.length > 1 ? partName(cluster.name, flags) : cluster.name,
    flags: flags.filter((flag) => isPassedOn(flag, listener)),
    jobName: sbatch.valueIn(flags, 'job-name'),
    output: sbatch.valueIn(flags, 'output'),
    error: sbatch.valueIn(flags, 'error'),
    openMode: sbatch.valueIn(flags, 'open-mode'),
    input: sbatch.valueIn(flags, 'input'),
    chdir: sbatch.valueIn(flags, 'chdir'),
    waits: flags.some(({ name }) => name === 'wait'),
    isTest: flags.some(({ name }) => name === 'test-only'),
  }));
}

/** An entry of the `sbatch` key. Quotes keep spaces and dashes in a value from being read as another option. */
export function sbatchEntry({ name, value }: SbatchOption): string {
  if (value === undefined || !/[\s'"]/.test(value)) return sbatch.formatOption({ name, value });
  const mark = ['"', "'"].find((candidate) => !value.includes(candidate)) ?? '';
  return `--${name}=${mark}${value}${mark}`;
}

function flagsOfVariables({ env }: ClusterSettings, { warn }: Listener): Flag[] {
  return [...env].flatMap(([variable, input]) => {
    const { option, warning } = readSbatchVariable(variable, spelledValue(input));
    if (warning) warn(`${input.where}: ${warning}`);
    if (option?.name === 'job-name') return { ...option, value: `cluv-${option.value}`, input };
    return option ? { ...option, input } : [];
  });
}

function flagsOfTable(table: Map<string, Input>): Flag[] {
  return [...table].flatMap(([key, input]) => {
    if (input.value === false || input.value === '') return [];
    const value = input.value === true ? [] : [anyText(input)];
    const words = key.length === 1 ? [`-${key}`, ...value] : [[`--${key.replaceAll('_', '-')}`, ...value].join('=')];
    return input.blame(() => sbatch.parseOptions(words)).map((option) => ({ ...option, input }));
  });
}

function lastOfEach(flags: Flag[]): Flag[] {
  return [...new Map(flags.map((flag) => [RIVALS.find((names) => names.test(flag.name)) ?? flag.name, flag])).values()];
}

function isPassedOn(flag: Flag, { refuse }: Listener): boolean {
  const { name, input } = flag;
  if (TAKEN_OUT.includes(name)) return false;
  try {
    if (name === 'wrap')
      throw usageError(
        'sbatch takes no --wrap with a job script, and cluv always has one.',
        'Put the command after --.',
      );
    if (input) input.blame(() => sbatch.checkOption(flag));
    else sbatch.checkOption(flag);
    return true;
  } catch (error) {
    refuse(error);
    return false;
  }
}

function partName(cluster: string, flags: Flag[]): string {
  const [queue = '', account] = ['partition', 'account'].map(
    (name) => sbatch.valueIn(flags, name)?.match(/^[^,/@$]+$/)?.[0],
  );
  return queue || account ? `${cluster}/${queue}${account ? `@${account}` : ''}` : cluster;
}
