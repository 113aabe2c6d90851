import { usageError } from '../../errors.ts';
import { sbatch } from '../../index.ts';
import type { Invocation } from '../front-end.ts';
import { readMaxWait } from './await-start.ts';
import { readChunkHours, USUAL_CHUNK_HOURS } from './chunks.ts';
import { open, splitAfterOperand, subcommand, withDatasetFlags } from './command-line.ts';
import type { Typed } from './job-table.ts';
import type { Project } from './project.ts';
import { readVram } from './vram.ts';

/** cluv takes these out from among sbatch's flags. */
const OWN_FLAGS = /^(--(autocommit|(no-)?sync-datasets|parsable|dry-run|help|(max-wait|chunking|vram)=.*)|-h)$/s;

interface Flags {
  autocommit?: boolean;
  syncDatasets: boolean;
  parsable?: boolean;
  dryRun?: boolean;
  /** In seconds. */
  maxWait?: number;
  /** In hours. */
  chunking?: number;
  /** In GB. */
  vram?: number;
}

export interface SubmitLine {
  project: Project;
  flags: Flags;
  /** A cluster, or `first`. */
  target: string;
  typed: Typed;
  command: string[];
}

export function readSubmitLine(invocation: Invocation): SubmitLine {
  const { args } = invocation;
  const dashes = args.includes('--') ? args.indexOf('--') : args.length;
  const before = withValuesJoined(args.slice(0, dashes));
  const [own, rest] = splitAfterOperand(before);
  const parser = withDatasetFlags(
    subcommand('submit', 'submit a job script to a cluster, or to the first that starts it'),
  )
    .usage('[options] <cluster|first> [script] [sbatch flags...] [-- program arguments...]')
    .argument('<cluster>')
    .option('--autocommit', 'commit changes to tracked files first')
    .option('--parsable', 'print only the job id, or with `first` CLUSTER:ID')
    .option(
      '--chunking [hours]',
      `cut the time limit into jobs of ${USUAL_CHUNK_HOURS} hours, or these`,
      readChunkHours,
    )
    .option('--vram <amount>', 'race every type of GPU that has this much memory, such as 10GB', readVram)
    .option('--max-wait <duration>', 'withdraw the job and exit 124 unless it starts within this time', readMaxWait)
    .option('--dry-run', 'print the request, and change nothing');
  const ownLater = rest.filter((word) => OWN_FLAGS.test(word));
  // With --parsable, stdout has nothing else.
  const quiet = before.includes('--parsable') ? ['--quiet'] : [];
  const { project, flags, operands } = open<Flags>(invocation, parser, [...own, ...ownLater, ...quiet]);
  // cluv takes -t=5, where sbatch would see the value "=5".
  const words = rest.filter((word) => !OWN_FLAGS.test(word)).map((word) => word.replace(/^(-[A-Za-z])=/, '$1'));
  const script = words[0]?.startsWith('-') ? undefined : words.shift();
  const stray = words.find((word, at) => !word.startsWith('-') && /^(--[^=]+=|[^-])/.test(words[at - 1] ?? 'script'));
  if (stray)
    throw usageError(
      `cluv submit: ${JSON.stringify(stray)} is not an sbatch option.`,
      "Put the script straight after the cluster, and the program's arguments after --.",
    );
  const typed = { script, flags: sbatch.parseOptions(words), chunkHours: flags.chunking };
  return { project, flags, target: operands[0] as string, typed, command: args.slice(dashes + 1) };
}

/** As one word, a flag's value is taken for neither the cluster nor the script. */
function withValuesJoined([word, ...rest]: string[]): string[] {
  if (word === undefined) return [];
  const isChunking = word === '--chunking';
  if (isChunking && !/^\d+$/.test(rest[0] ?? '')) return [`${word}=${USUAL_CHUNK_HOURS}`, ...withValuesJoined(rest)];
  if (!isChunking && word !== '--max-wait' && word !== '--vram') return [word, ...withValuesJoined(rest)];
  return [`${word}=${rest[0] ?? ''}`, ...withValuesJoined(rest.slice(1))];
}
