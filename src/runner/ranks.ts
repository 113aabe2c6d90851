import { shortHash } from '../model/id.ts';
import { askedPerNode, hasRanks, isSpread, runsOnce } from '../model/ranks.ts';
import type { Submission } from '../model/run.ts';
import lines from './lines.sh?raw';
import supervise from './supervise.sh?raw';

const FIRST_PORT = 20_000;
const PORTS = 12_000;

/** Shell words for the number of nodes and of GPUs on this one, and the time between TERM and KILL. */
interface NodeSettings {
  nodes: string;
  gpus: string;
  graceSeconds: number;
}

export function rankFiles(job: Submission): Record<string, string> {
  return {
    ...(isSpread(job) && { 'lines.sh': lines }),
    ...(supervisedCount(job) > 1 && { 'supervise.sh': supervise }),
  };
}

/** Shell lines that tell the command its place. One that starts its own steps gets none, as they would inherit it. */
export function rendezvousLines(job: Submission, { nodes, gpus }: NodeSettings): string {
  if (runsOnce(job.spec)) return '';
  const meeting = `sortie_rendezvous ${nodes} ${rendezvousPort(job)} ${gpus}\n`;
  if (job.cluster.type !== 'slurm')
    return meeting + (hasRanks(job) ? `sortie_node_rank 0 ${supervisedCount(job)}\n` : '');
  if (isSpread(job)) return `${meeting}sortie_slurm_rank\n`;
  return meeting + (hasRanks(job) ? 'sortie_take_rank 0 0 1 1\n' : 'sortie_hide_one_task\n');
}

/** Shell lines that run `start`, which becomes the command, once for each of this node's ranks. */
export function startLines(job: Submission, { graceSeconds }: NodeSettings, start: string): string {
  const count = supervisedCount(job);
  if (count === 1) return start;
  return `sortie_start() {\n${start}\n}\n. "$sortie_dir/supervise.sh"\nsortie_supervise ${count} ${graceSeconds}`;
}

/** On Slurm, srun starts the ranks. */
function supervisedCount({ cluster, spec }: Submission): number {
  return cluster.type === 'slurm' ? 1 : (askedPerNode(spec) ?? 1);
}

/** A shell word. It is below the kernel's own range of ports, and differs from job to job and from task to task. */
function rendezvousPort({ id, spec }: Submission): string {
  const offset = Number.parseInt(shortHash(id).slice(0, 8), 16) % PORTS;
  return spec.sweep ? `$((${FIRST_PORT} + (${offset} + \${sortie_dir##*.}) % ${PORTS}))` : String(FIRST_PORT + offset);
}
