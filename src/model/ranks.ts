import { usageError } from '../errors.ts';
import type { Submission } from './run.ts';
import type { JobSpec } from './spec.ts';

const LABEL = /^ *(\d+): /;
const LONGEST_LABEL = 12;
/** srun cuts a long line into labelled pieces. So in a merged log, a line of just this length goes on in its rank's next. */
export const PIECE_BYTES = 1024;

export type Placed = Pick<Submission, 'cluster' | 'spec'>;

/** Where a job's ranks run. A number is missing if Slurm chooses it. */
export interface RankLayout {
  nodes?: number;
  perNode?: number;
  total?: number;
}

/** Whether the command runs only on the first node, however many the job has, and starts its own steps. */
export function runsOnce({ command, startsSteps }: JobSpec): boolean {
  return command.kind === 'script' || Boolean(startsSteps);
}

/** On how many nodes the command runs. */
export function nodeCount(spec: JobSpec): number {
  return runsOnce(spec) ? 1 : (spec.nodes ?? 1);
}

/** The ranks on each node that `--per-gpu` or `--tasks-per-node` asks for. A share of a GPU counts as one. */
export function askedPerNode({ perGpu, tasksPerNode, gpus }: JobSpec): number | undefined {
  return perGpu ? Math.ceil(gpus?.count ?? 1) : tasksPerNode;
}

/** The last of the job's sbatch options with one of these names, where they count. */
export function sbatchOption({ cluster, spec }: Placed, names: string): { name: string; value: string } | undefined {
  const pattern = new RegExp(`^--(${names})=(.*)$`, 's');
  const found = cluster.type === 'slurm' ? spec.sbatch.findLast((word) => pattern.test(word)) : undefined;
  const [, name, value = ''] = pattern.exec(found ?? '') ?? [];
  return name ? { name, value } : undefined;
}

/** The sbatch option that sets the number of tasks, if the job has one. */
export function taskOption(job: Placed): { name: string; value: string } | undefined {
  return sbatchOption(job, 'ntasks') ?? sbatchOption(job, 'n?tasks-per-node|ntasks-per-gpu');
}

export function rankLayout(job: Placed): RankLayout {
  const { spec } = job;
  if (runsOnce(spec)) return { nodes: 1, perNode: 1, total: 1 };
  const [ofNodes, ofTasks] = [sbatchOption(job, 'nodes'), taskOption(job)];
  const nodes = ofNodes ? Number(ofNodes.value.replace(/^(\d+)-\1$/, '$1')) || undefined : (spec.nodes ?? 1);
  const count = Number(ofTasks?.value) || undefined;
  if (ofTasks?.name === 'ntasks') {
    // With no number of nodes, Slurm takes as many as the tasks need.
    const known = count === 1 ? 1 : ofNodes || spec.nodes ? nodes : undefined;
    return { nodes: known, perNode: known === 1 ? count : undefined, total: count };
  }
  const factor = ofTasks?.name === 'ntasks-per-gpu' ? spec.gpus?.count : 1;
  const perNode = ofTasks ? count && factor && count * factor : (askedPerNode(spec) ?? 1);
  return { nodes, perNode, total: nodes && perNode && nodes * perNode };
}

/** Whether sortie starts the command more than once. Its log then has labels. */
export function isSpread(job: Placed): boolean {
  return rankLayout(job).total !== 1;
}

/** Whether the command gets `RANK` and its like. Without them, a framework may start its own processes. */
export function hasRanks(job: Placed): boolean {
  return isSpread(job) || (!runsOnce(job.spec) && askedPerNode(job.spec) !== undefined);
}

/** The place of a rank's node among the job's, unless Slurm chooses it. */
export function nodeOfRank(job: Placed, rank: number): number | undefined {
  const { perNode } = rankLayout(job);
  return rank === 0 ? 0 : perNode && Math.floor(rank / perNode);
}

export function checkRank(job: Placed, rank: number): void {
  const { total = Number.POSITIVE_INFINITY } = rankLayout(job);
  if (Number.isInteger(rank) && rank >= 0 && rank < total) return;
  const last = Number.isFinite(total) ? `to ${total - 1}` : 'and up';
  throw usageError(`The job has no rank ${rank}.`, total > 1 ? `Its ranks are 0 ${last}.` : 'It has only rank 0.');
}

/** What starts each of a rank's lines in a merged log. It is the form of `srun --label`. */
export function rankLabel(rank: number, count: number): string {
  return `${String(rank).padStart(String(count - 1).length)}: `;
}

export function hasRankLabel(line: string): boolean {
  return LABEL.test(line);
}

/** Gives a function that takes a merged log, in chunks of any size, and keeps one rank's lines without their labels. */
export function rankFilter(rank: number): (chunk: Buffer) => Buffer {
  let head = '';
  let lineBytes = 0;
  let line: 'unlabelled' | 'kept' | 'dropped' = 'unlabelled';
  return (chunk) => {
    const kept: Buffer[] = [];
    for (let at = 0; at < chunk.length; ) {
      const end = chunk.indexOf(0x0a, at) + 1 || chunk.length;
      if (line === 'unlabelled') {
        const start = head + chunk.toString('latin1', at, Math.min(end, at + LONGEST_LABEL));
        const label = LABEL.exec(start);
        if (label) at += label[0].length - head.length;
        if (label || start.length >= LONGEST_LABEL) line = Number(label?.[1]) === rank ? 'kept' : 'dropped';
        head = start;
      }
      const endsLine = chunk[end - 1] === 0x0a;
      if (line === 'kept') {
        lineBytes += end - at;
        kept.push(chunk.subarray(at, endsLine && lineBytes === PIECE_BYTES + 1 ? end - 1 : end));
      }
      if (endsLine) [head, lineBytes, line] = ['', 0, 'unlabelled'];
      at = end;
    }
    return Buffer.concat(kept);
  };
}
