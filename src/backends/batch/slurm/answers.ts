import type { SlurmCluster } from '../../../model/cluster.ts';
import type { JobSpec } from '../../../model/spec.ts';
import { taskIds } from '../../../model/sweep.ts';
import { sectionNamed } from '../../../transport/shell.ts';
import type { Root } from '../../folder/root.ts';
import type { Setback } from '../dialect.ts';
import { askSlurm } from './commands.ts';

const JOB_ID = /^(?:(\d+)(?:;(\S+))?|Submitted batch job (\d+)(?: on cluster (\S+))?)$/;
/** After these, the controller may have taken the job all the same. `grep -E` reads it too. */
export const REPLY_LOST =
  /timed out|Zero Bytes|(send|receive|shutdown) failure|Connection reset|Broken pipe|Unexpected message|Insane message/i;
/** A refusal that lasts only until other jobs have ended. */
export const AT_A_LIMIT = /MaxSubmit|SubmitJobs|temporarily unable|temporarily unavailable|queue full/i;

export function acceptedIn(line: string): string | undefined {
  return JOB_ID.exec(line)?.slice(1).filter(Boolean).join(';');
}

export function setbackIn(message: string): Setback | undefined {
  if (REPLY_LOST.test(message)) return 'lost';
  return /Unable to contact/i.test(message) ? 'down' : AT_A_LIMIT.test(message) ? 'limit' : undefined;
}

const LOOKALIKES: Record<string, string> = {
  SBATCH_TIME: '--time',
  SBATCH_MEM: '--memory',
  SBATCH_NODES: '--nodes',
  SBATCH_NTASKS: '--sbatch=--ntasks=N',
  SBATCH_CPUS_PER_TASK: '--cpus',
  SBATCH_COMMENT: '--sbatch=--comment=TEXT',
  SBATCH_CHDIR: '--workdir',
  SBATCH_DEPENDENCY: '--after',
};

/** Slurm ignores these variables without a word, though their names suggest otherwise. */
export function lookalikeWarnings(names: string[]): string[] {
  return names
    .filter((name) => Object.hasOwn(LOOKALIKES, name))
    .map((name) => `${name} is set, but Slurm does not read it. Use ${LOOKALIKES[name]}.`);
}

/** sortie reads GPU types in any case, and Slurm only in the site's own. `respelled` is the cluster with that. */
export async function lookIntoRefusal(
  cluster: SlurmCluster,
  root: Root,
  spec: JobSpec,
  refusal: string,
): Promise<{ respelled?: SlurmCluster; hint?: string }> {
  const printed = async (command: string): Promise<string> =>
    sectionNamed(await askSlurm(root, `mark said\nquery ${command}`).catch(() => []), 'said')?.text ?? '';
  const type = /gres|generic resource|node configuration/i.test(refusal) && spec.gpus?.type;
  const types = type ? parseGpuTypes(await printed('sinfo --all --noheader -o %G')) : [];
  const spelling = types.find((known) => known !== type && known.toLowerCase() === type);
  if (type && spelling && !Object.hasOwn(cluster.gpuTypes, type))
    return { respelled: { ...cluster, gpuTypes: { [type]: spelling } } };
  if (/Invalid job array/.test(refusal))
    return { hint: arrayLimitHint(spec, await printed('scontrol show config | grep -i array')) };
  if (types.length) return { hint: `Its GPU types are: ${types.join(', ')}.` };
  const isMisplaced = /partition|node configuration/i.test(refusal);
  return isMisplaced ? { hint: `\`sortie check ${cluster.name}\` lists its queues and GPUs.` } : {};
}

/** The GPU types in sinfo's `%G` column, as the site spells them. */
export function parseGpuTypes(text: string): string[] {
  return [...new Set([...text.matchAll(/\bgpu:([^:,\s(]+):\d/g)].map(([, type]) => type as string))];
}

/** Why Slurm found an array invalid, from its `scontrol show config`. */
function arrayLimitHint(spec: JobSpec, config: string): string | undefined {
  const [size, most] = [/MaxArraySize\s*=\s*(\d+)/, /max_array_tasks=(\d+)/].map((key) =>
    Number(key.exec(config)?.[1]),
  );
  const ids = taskIds(spec);
  const otherwise = 'or a --sweep, which may have any size.';
  if (size === 0) return 'Its MaxArraySize is 0, so it runs no arrays.';
  if (Number(ids.at(-1)) >= Number(size))
    return `Its MaxArraySize is ${size}, so the ids may go up to ${Number(size) - 1}. Use lower ids, ${otherwise}`;
  return ids.length > Number(most) ? `An array may have ${most} tasks there. Use fewer, ${otherwise}` : undefined;
}
