import { readFileSync } from 'node:fs';
import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import { CARRIED_FILE, carriedText } from '../../model/carried.ts';
import { splitId } from '../../model/id.ts';
import { nativeNameOf } from '../../model/native-name.ts';
import { gateSeconds } from '../../model/race.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Placement, Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { isArray, taskCount } from '../../model/sweep.ts';
import type { HandoffRoots } from '../../runner/handoffs.ts';
import { exportLines, FOLDER_FORMAT, jobFiles, RUNNER_FILES } from '../../runner/job-files.ts';
import pod from '../../runner/pod.sh?raw';
import podEnd from '../../runner/pod-end.sh?raw';
import podRanks from '../../runner/pod-ranks.sh?raw';
import { packPath } from '../../snapshot/index.ts';
import { bytesFromText } from '../../text/bytes.ts';
import { formatBytes } from '../../text/format.ts';
import { assignments, expandingWord } from '../../text/shell-words.ts';
import type { Surroundings } from '../backend.ts';
import { rebuildScript } from '../folder/prepare.ts';
import type { Root } from '../folder/root.ts';
import { totalBytes } from '../folder/upload.ts';
import { graceSecondsOf } from './grace.ts';
import { COMMAND_POD_HOME, SCRATCH_MOUNT } from './objects.ts';
import type { KubeCluster } from './traits.ts';
import { hasRootPerRank, hasSeveralPods, hasVolumePerPod, keepsFiles, SOURCE_MOUNT } from './workspace/layout.ts';

/** The API takes 1 MiB in a Secret. */
export const SECRET_BYTES = 1000 * 1024;
/** Secrets live in etcd, which every user of the cluster shares. */
export const SMALL_SNAPSHOT_BYTES = 2 * 1024 ** 2;
const UPLOAD_WAIT_SECONDS = 600;

/** How the snapshot reaches the pod. */
export type Route = 'secrets' | 'workspace' | 'stream';

export function routeOf(cluster: KubeCluster, { snapshot, spec }: Submission): Route {
  const small = cluster.command?.smallSnapshotBytes(spec) ?? SMALL_SNAPSHOT_BYTES;
  if (totalBytes(snapshot?.packs ?? []) <= small) return 'secrets';
  return cluster.workspace ? 'workspace' : 'stream';
}

/** `job` may be one rank, named `ID.RANK`. */
export function rootPathOf(cluster: KubeCluster, job?: Pick<Submission, 'id' | 'spec'>): string {
  if (job && hasRootPerRank(cluster, job.spec)) return `${cluster.root}-${splitId(job.id).indices[0] ?? 0}`;
  return keepsFiles(cluster) ? cluster.root : `${scratchOf(cluster)}/root`;
}

export function placementOf(cluster: KubeCluster, job: Submission): Placement {
  return { nativeId: nativeNameOf(job), root: keepsFiles(cluster) ? rootPathOf(cluster, job) : undefined };
}

/** A volume that only the job's own pods mount needs no guarding. */
export function accessToRoot({ workspace, rootAccess = 'owner' }: KubeCluster): Root['access'] {
  return workspace ? rootAccess : 'volume';
}

function scratchOf({ command }: KubeCluster): string {
  return command ? `${COMMAND_POD_HOME}/pod` : SCRATCH_MOUNT;
}

/** Without the job's record, which is a Secret of its own. */
export function filesOf(cluster: KubeCluster, job: Submission): Record<string, string> {
  const { [CARRIED_FILE]: _, ...files } = jobFiles(job, {
    // Kubernetes allows one Job of a name, and runs its pods one after the other.
    nativeId: job.id,
    timeLimitSeconds: job.spec.timeSeconds,
    graceSeconds: graceSecondsOf(job.spec),
    mayRequeue: true,
    isPastGate: true,
    nodeFolder: keepsFiles(cluster) ? scratchOf(cluster) : undefined,
    echoesLog: true,
    secretsAreFiles: false,
    handoffRoots: handoffRootsOf(cluster, job),
    onEachNode: '',
    nodes: String(nodeCount(job.spec)),
    gpus: String(Math.ceil(job.spec.gpus?.count ?? 1)),
    exports: '',
  });
  return files;
}

function handoffRootsOf(cluster: KubeCluster, { spec, handoffs }: Submission): HandoffRoots | undefined {
  if (!handoffs?.length || !cluster.autoWorkspace) return undefined;
  // A dry run may not know yet whether the class has volumes for several nodes.
  if (hasVolumePerPod(cluster, spec) && cluster.autoWorkspace.isShareable === false)
    throw usageError(
      `On ${cluster.name} each of the job's ${nodeCount(spec)} nodes gets a new volume as it starts, so an earlier job's files cannot be put there.`,
      'Set workspace to a ReadWriteMany claim, or workspace_class to a class that has such volumes.',
    );
  return { staged: hasRootPerRank(cluster, spec) ? cluster.root : undefined, earlier: `${SOURCE_MOUNT}/root` };
}

/** The contents of the job's Secrets, in base64. A file is in parts `NAME.000` and on, which `pod.sh` joins. */
export function secretContents(
  cluster: KubeCluster,
  { home, isDetached }: Surroundings,
  job: Submission,
  secrets: Secrets,
): Record<string, string>[] {
  const { spec } = job;
  const route = routeOf(cluster, job);
  const packs = job.snapshot?.packs ?? [];
  const files = {
    ...RUNNER_FILES,
    ...filesOf(cluster, job),
    ...(spec.prepare && { 'prepare.sh': rebuildScript({ template: '/' }, job, spec.prepare) }),
    // A folder on a workspace that the user named outlasts the job's Secrets.
    ...(cluster.workspace && job.owner && { [CARRIED_FILE]: carriedText(job) }),
  };
  const settings = assignments({
    id: job.id,
    native_name: nativeNameOf(job),
    format: FOLDER_FORMAT,
    root: rootPathOf(cluster),
    access: accessToRoot(cluster),
    scratch: scratchOf(cluster),
    ranks: nodeCount(spec),
    // A task needs only its own line of the points.
    files: Object.keys(files)
      .filter((name) => name !== 'points' && name !== CARRIED_FILE)
      .join(' '),
    tasks: taskCount(spec),
    is_array: isArray(spec),
    requeues: Boolean(spec.requeue),
    retries: spec.retries ? (mostAttempts(spec) ?? 1) - 1 : 0,
    packs: packs.map(({ name }) => name).join(' '),
    has_snapshot: Boolean(job.snapshot),
    keeps_files: keepsFiles(cluster),
    root_per_rank: hasRootPerRank(cluster, spec),
    from: cluster.autoWorkspace && !job.handoffs && job.from?.id,
    source_mount: SOURCE_MOUNT,
    lingers: keepsFiles(cluster) && !isDetached && !hasSeveralPods(spec),
    upload_wait: route === 'stream' ? UPLOAD_WAIT_SECONDS : 0,
    hidden_causes: cluster.command?.hiddenCauses(spec) ?? '',
    gate_seconds: gateSeconds(job),
    hold: Math.ceil(cluster.holdSeconds),
  });
  const workdir = spec.workdir ? `find_workdir() { workdir=${expandingWord(spec.workdir)}; }\n` : '';
  const whole = {
    'pod.sh': pod,
    'pod-ranks.sh': podRanks,
    'enter.sh': RUNNER_FILES['enter.sh'],
    'claim.sh': RUNNER_FILES['claim.sh'],
    'gate.sh': RUNNER_FILES['gate.sh'],
    'pod-end.sh': podEnd,
    'pod-settings.sh': settings + workdir,
    'secrets.sh': exportLines(secrets),
  };

  const first = Object.entries(whole).map(([name, text]): [string, Buffer] => [name, bytesFromText(text)]);
  let room = SECRET_BYTES - first.reduce((sum, [, content]) => sum + content.length, 0);
  if (room <= 0)
    throw usageError(
      `The job's secrets are larger than a Secret can be (${formatBytes(SECRET_BYTES)}).`,
      'Put large values on a volume.',
    );
  const contents = [first];
  const split = [
    ...Object.entries(files).map(([name, text]) => [name, bytesFromText(text)] as const),
    ...(route === 'secrets' ? packs.map((pack) => [pack.name, readFileSync(packPath(home, pack))] as const) : []),
  ];
  for (const [name, content] of split) {
    for (let at = 0, part = 0; at < content.length || part === 0; part++) {
      if (room === 0) {
        contents.push([]);
        room = SECRET_BYTES;
      }
      const piece = content.subarray(at, at + room);
      contents.at(-1)?.push([`${name}.${String(part).padStart(3, '0')}`, piece]);
      at += piece.length;
      room -= piece.length;
    }
  }
  return contents.map((entries) =>
    Object.fromEntries(entries.map(([name, content]) => [name, content.toString('base64')])),
  );
}

export function secretName(id: string, index: number): string {
  return `${id}-files-${index}`;
}

/** A Secret that exists only once an entrant has won its race. */
export function wonSecretName(id: string): string {
  return `${id}-won`;
}

/** A Secret that lists a sweep's cancelled tasks, once there are any. */
export function skipSecretName(id: string): string {
  return `${id}-skip`;
}
