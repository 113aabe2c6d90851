import { posix } from 'node:path';
import { usageError } from '../errors.ts';
import { parsePorts } from '../model/ports.ts';
import type { BatchScript, Command } from '../model/spec.ts';
import type { Input } from '../text/input.ts';
import {
  anyText,
  count,
  label,
  listOf,
  localFile,
  oneOf,
  parsed,
  type Reader,
  refuseUnknownKeys,
  tableOf,
  text,
  variableName,
  yesOrNo,
} from '../text/readers.ts';
import { parseDuration, parseGpus, parseSize } from '../text/units.ts';
import { clusterPath } from './cluster-path.ts';
import { placeNames } from './on.ts';
import { paramsSource, sweepSources } from './params/keys.ts';
import { POD_KEYS } from './pod-keys.ts';
import type { ScriptSource } from './sbatch/batch-script.ts';
import { readSbatchEntries } from './sbatch/entries.ts';
import { lastingSecretName, secretFile, secretKey } from './secrets.ts';

/** Where job keys stand. `job` also covers the `SORTIE_*` variables and the flags. */
export type Scope = 'defaults' | 'cluster' | 'job' | 'on_cluster';

interface JobKey {
  read: Reader<unknown>;
  /** Where it may stand, if not everywhere. */
  scopes?: Scope[];
  /** A list or a table, which no `SORTIE_*` variable can give. */
  plural?: true;
}

const ONE_JOB: Scope[] = ['job', 'on_cluster'];
const sizeLimit = parsed((size) => parseSize(size, { bareIsBytes: true }));

/** Every job key. One added here is read from files, variables and requests; `resolve.ts` puts it in the spec. */
export const JOB_KEYS = {
  run: { read: command, scopes: ONE_JOB },
  script: { read: adaptedScript, scopes: ONE_JOB },
  template: { read: scriptFile, scopes: ONE_JOB },
  on: { read: placeNames, scopes: ['defaults', 'job'] },
  name: { read: label, scopes: ONE_JOB },
  native_name: { read: label, scopes: ONE_JOB },
  key: { read: text, scopes: ONE_JOB },
  gpus: { read: parsed(parseGpus) },
  nodes: { read: count },
  per_gpu: { read: yesOrNo },
  tasks_per_node: { read: count },
  cpus: { read: cpuCount },
  memory: { read: parsed(memoryBytes) },
  time: { read: parsed(timeLimitSeconds) },
  queue: { read: label },
  account: { read: label },
  image: { read: label },
  binds: { read: listOf(bind), plural: true },
  container_options: { read: listOf(text), plural: true },
  interactive: { read: yesOrNo, scopes: ONE_JOB },
  port: { read: listOf(parsed(parsePorts)), plural: true },
  secret: { read: listOf(secretKey), plural: true },
  secrets: { read: listOf(secretKey), plural: true },
  secret_files: { read: tableOf(variableName, secretFile), plural: true },
  secrets_from: { read: listOf(parsed(lastingSecretName)), plural: true },
  priority: { read: label },
  retries: { read: (input) => (anyText(input).trim() === '0' ? 0 : count(input)) },
  requeue: { read: yesOrNo },
  max_attempts: { read: count },
  warn_signal: { read: parsed(signalName) },
  warn_before: { read: parsed(timeLimitSeconds) },
  after: { read: listOf(label), scopes: ONE_JOB, plural: true },
  after_any: { read: listOf(label), scopes: ONE_JOB, plural: true },
  // Plural, as `SORTIE_FROM` is set inside jobs.
  from: { read: label, scopes: ONE_JOB, plural: true },
  // Plural also as `SORTIE_PARAMS` is set inside jobs.
  params: { read: listOf(paramsSource), scopes: ONE_JOB, plural: true },
  sweep: { read: sweepSources, scopes: ONE_JOB, plural: true },
  hydra: { read: yesOrNo, scopes: ONE_JOB },
  max_parallel: { read: count },
  task_folder: { read: oneOf('node', 'shared') },
  params_schema: { read: localFile },
  must_exist: { read: listOf(clusterPath), plural: true },
  confirm: { read: yesOrNo },
  confirm_above: { read: count },
  on_pull: { read: (input) => (input.value === '' ? undefined : command(input)) },
  gate_time: { read: parsed(timeLimitSeconds) },
  sbatch: { read: readSbatchEntries, plural: true },
  // Only a request can hold `null`, which stands for the variable's value here.
  env: { read: tableOf(variableName, (input) => (input.value === null ? null : anyText(input))), plural: true },
  env_file: { read: listOf(localFile), plural: true },
  paths: { read: tableOf(variableName, text), plural: true },
  links: { read: tableOf(linkName, clusterPath), plural: true },
  setup: { read: (input) => (input.value === '' ? undefined : text(input)) },
  prepare: { read: prepare },
  sync: { read: oneOf('snapshot', 'git', 'none') },
  workdir: { read: clusterPath },
  outputs: { read: listOf(text), plural: true },
  output_dir: { read: localFile, scopes: ['job'] },
  upload_ignored: { read: yesOrNo },
  require_clean: { read: yesOrNo },
  max_upload: { read: sizeLimit },
  max_upload_files: { read: count },
  max_pull: { read: sizeLimit },
  ...POD_KEYS,
} satisfies Record<string, JobKey>;

export type JobKeyName = keyof typeof JOB_KEYS;
export type JobValue<Key extends JobKeyName> = ReturnType<(typeof JOB_KEYS)[Key]['read']>;

const KEYS = Object.entries(JOB_KEYS) as [JobKeyName, JobKey][];

export const SCALAR_JOB_KEYS = KEYS.filter(([, key]) => !key.plural).map(([name]) => name);

export function jobKeysIn(scope: Scope): JobKeyName[] {
  return KEYS.filter(([, key]) => key.scopes?.includes(scope) ?? true).map(([name]) => name);
}

function command(input: Input): Exclude<Command, BatchScript> {
  if (!Array.isArray(input.value)) return { kind: 'shell', line: text(input) };
  return { kind: 'argv', argv: input.items().map(anyText) };
}

function scriptFile(input: Input): ScriptSource {
  return { file: text(input), path: localFile(input) };
}

/** A table is for a launcher that adapts a script, and leaves its file as it is. */
function adaptedScript(input: Input): ScriptSource {
  if (typeof input.value !== 'object' || Array.isArray(input.value)) return scriptFile(input);
  const entries = input.entries();
  refuseUnknownKeys(entries, ['file', 'text', 'chdir', 'prolog']);
  const file = entries.get('file');
  if (!file) throw input.refuse('This names no file.', 'Write script = { file = "job.sh" }.');
  const given = (key: string): string | undefined => {
    const entry = entries.get(key);
    return entry && text(entry);
  };
  return { ...scriptFile(file), text: given('text'), chdir: given('chdir'), prolog: given('prolog') };
}

function bind(input: Input): string {
  const entry = text(input);
  if (/^[/~$][^,:]*(:[/$][^,:]*(:[\w+-]+)?)?$/.test(entry)) return entry;
  throw input.refuse(
    `${JSON.stringify(entry)} is not a bind.`,
    'Write /path, /path:/inside or /path:/inside:ro, one to an entry.',
  );
}

/** Kubernetes counts in thousandths. */
function cpuCount(input: Input): number {
  const written = anyText(input).trim();
  if (/^\d{0,9}(\.\d{1,3})?$/.test(written) && Number(written) > 0) return Number(written);
  throw input.refuse(`${JSON.stringify(written)} is not a number of CPUs.`, 'Write it like 8 or 0.5.');
}

function memoryBytes(size: string): number {
  const bytes = parseSize(size);
  if (bytes > 0) return bytes;
  throw usageError('Memory must be above zero.', "For all of a Slurm node's memory, use --sbatch=--mem=0.");
}

function timeLimitSeconds(duration: string): number {
  const seconds = parseDuration(duration);
  if (seconds >= 1) return Math.ceil(seconds);
  throw usageError('A time limit must be a second or more.', 'Minutes are written m, as in 30m.');
}

function signalName(written: string): string {
  const name = written.trim().toUpperCase().replace(/^SIG/, '');
  if (['USR1', 'USR2', 'TERM', 'INT', 'HUP'].includes(name)) return name;
  throw usageError(`${JSON.stringify(written)} cannot warn a job.`, 'Use USR1, USR2, TERM, INT or HUP.');
}

function linkName(name: string): string {
  const path = posix.normalize(name).replace(/\/$/, '');
  if (!/^(\/|\.{0,2}$|\.\.\/)|\0/.test(path)) return path;
  throw usageError(
    `${JSON.stringify(name)} is not a name inside the job's folder.`,
    'Put the name first and the target second, like data = "$SCRATCH/imagenet".',
  );
}

/** Empty text turns off an inherited `prepare`. */
function prepare(input: Input): { run: string; files?: string[] } | undefined {
  if (input.value === '') return undefined;
  if (typeof input.value === 'string') return { run: text(input) };
  const entries = input.entries();
  refuseUnknownKeys(entries, ['run', 'files']);
  const run = entries.get('run');
  if (!run) throw input.refuse('This has no command.', 'Write prepare = { run = "uv sync", files = ["uv.lock"] }.');
  return { run: text(run), files: entries.get('files')?.items().map(text) };
}
