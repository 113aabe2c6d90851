import type { Command } from 'commander';
import type { Session } from './session.ts';

/** Runs a command's work, which gives the exit code. */
export type Perform = (work: (session: Session) => Promise<number>) => Promise<void>;

export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** What a job, or each workload of a load test, asks of its cluster. */
export function withResourceOptions(command: Command): Command {
  return command
    .option('-g, --gpus <[type:]n>', 'GPUs per node, such as 2 or h100:8; on Run:ai also 0.5')
    .option('--nodes <n>', 'nodes; by default the command runs once on each')
    .option('--cpus <n>', 'CPUs per node')
    .option('--memory <size>', 'memory per node, such as 16G')
    .option('-t, --time <duration>', 'time limit, such as 90s, 2d6h or 4:00:00')
    .option('-i, --image <image>', 'the container image; on Slurm also a .sif file there')
    .option('--queue <name>', "Slurm's partition, or Kueue's LocalQueue")
    .option('--priority <class>', 'the priority class, on Kubernetes')
    .option('--gpu-memory <size>', 'a share of one GPU, on Run:ai')
    .option('--node-pools <a,b>', 'node pools in order of preference, on Run:ai')
    .option('--preemptible', 'let the job be preempted, and so exceed the quota, on Run:ai')
    .option('--no-preemptible', 'keep the job within the quota and safe from preemption, on Run:ai')
    .option('--account <name>', 'the account to charge')
    .option('--sbatch <option>', 'pass an option to sbatch, such as --sbatch=--qos=high (repeatable)', repeatable);
}
