import { posix } from 'node:path';
import { usageError } from '../errors.ts';
import { type PortPair, parsePorts } from '../model/ports.ts';
import type { BatchScript, Command } from '../model/spec.ts';
import type { Input } from '../text/input.ts';
import { either, oneOrMore, SCALAR } from '../text/json-schema.ts';
import {
  anyText,
  count,
  fieldsOf,
  listOf,
  localFile,
  parsed,
  type Reader,
  schemaOf,
  text,
  withSchema,
} from '../text/readers.ts';
import { parseDuration, parseGpus, parseSize } from '../text/units.ts';
import { placeNames } from './on.ts';

export interface ScriptSource {
  file: string;
  path: string;
  /** In place of the file's. */
  text?: string;
  /** In place of its `--chdir`. */
  chdir?: string;
  prolog?: string;
}

type Numeric = string | number;
type Words = string[] | string;
type Runnable = Exclude<Command, BatchScript>;

export const targets: Reader<string[], Words> = withSchema(oneOrMore(SCALAR), (input) => placeNames(input));
export const gpus: Reader<ReturnType<typeof parseGpus>, Numeric> = parsed(parseGpus);
export const ports: Reader<PortPair[], Numeric[]> = listOf(parsed(parsePorts));
export const sizeLimit: Reader<number, Numeric> = parsed((size) => parseSize(size, { bareIsBytes: true }));
export const countOrZero: Reader<number, Numeric> = (input) => (anyText(input).trim() === '0' ? 0 : count(input));

/** Only a request can hold `null`, which stands for the variable's value here. */
export const variable: Reader<string | null, string | null> = (input) => (input.value === null ? null : anyText(input));

/** Empty text turns off an inherited value. */
export function unlessEmpty<T, Given = string>(read: Reader<T, Given>): Reader<T | undefined, Given> {
  return withSchema(schemaOf(read), (input) => (input.value === '' ? undefined : read(input)));
}

export const command: Reader<Runnable, Words> = withSchema<Runnable>(oneOrMore(SCALAR), (input) =>
  Array.isArray(input.value)
    ? { kind: 'argv', argv: input.items().map(anyText) }
    : { kind: 'shell', line: text(input) },
);

export function scriptFile(input: Input): ScriptSource {
  return { file: text(input), path: localFile(input) };
}

const scriptFields = fieldsOf({ file: scriptFile, text, chdir: text, prolog: text });

/** A table is for a launcher that adapts a script, and leaves its file as it is. */
export const script: Reader<ScriptSource, string> = withSchema(either(SCALAR, schemaOf(scriptFields)), (input) => {
  if (typeof input.value !== 'object' || Array.isArray(input.value)) return scriptFile(input);
  const { file, ...changes } = scriptFields(input);
  if (file) return { ...file, ...changes };
  throw input.refuse('This names no file.', 'Write script = { file = "job.sh" }.');
});

export function bind(input: Input): string {
  const entry = text(input);
  if (/^[/~$][^,:]*(:[/$][^,:]*(:[\w+-]+)?)?$/.test(entry)) return entry;
  throw input.refuse(
    `${JSON.stringify(entry)} is not a bind.`,
    'Write /path, /path:/inside or /path:/inside:ro, one to an entry.',
  );
}

/** Kubernetes counts in thousandths. */
export const cpus: Reader<number, Numeric> = (input) => {
  const written = anyText(input).trim();
  if (/^\d{0,9}(\.\d{1,3})?$/.test(written) && Number(written) > 0) return Number(written);
  throw input.refuse(`${JSON.stringify(written)} is not a number of CPUs.`, 'Write it like 8 or 0.5.');
};

export const memory = parsed((size) => {
  const bytes = parseSize(size);
  if (bytes > 0) return bytes;
  throw usageError('Memory must be above zero.', "For all of a Slurm node's memory, use --sbatch=--mem=0.");
});

export const timeLimit = parsed((duration) => {
  const seconds = parseDuration(duration);
  if (seconds >= 1) return Math.ceil(seconds);
  throw usageError('A time limit must be a second or more.', 'Minutes are written m, as in 30m.');
});

export const signal = parsed((written) => {
  const name = written.trim().toUpperCase().replace(/^SIG/, '');
  if (['USR1', 'USR2', 'TERM', 'INT', 'HUP'].includes(name)) return name;
  throw usageError(`${JSON.stringify(written)} cannot warn a job.`, 'Use USR1, USR2, TERM, INT or HUP.');
});

export function linkName(name: string): string {
  const path = posix.normalize(name).replace(/\/$/, '');
  if (!/^(\/|\.{0,2}$|\.\.\/)|\0/.test(path)) return path;
  throw usageError(
    `${JSON.stringify(name)} is not a name inside the job's folder.`,
    'Put the name first and the target second, like data = "$SCRATCH/imagenet".',
  );
}

type Prepare = { run: string; files?: string[] };

const prepareFields = fieldsOf({ run: text, files: listOf(text) });

export const prepare: Reader<Prepare, string | Prepare> = withSchema(
  either(SCALAR, schemaOf(prepareFields)),
  (input) => {
    const { run, files } = typeof input.value === 'string' ? { run: text(input) } : prepareFields(input);
    if (run) return { run, files };
    throw input.refuse('This has no command.', 'Write prepare = { run = "uv sync", files = ["uv.lock"] }.');
  },
);
