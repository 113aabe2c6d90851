import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import type { Submission } from '../../model/run.ts';
import { slurmOnlyDirectives } from '../../model/script-directives.ts';
import { isArray, taskCount } from '../../model/sweep.ts';
import { formatBytes, formatDuration } from '../../text/format.ts';
import type { Plan } from '../backend.ts';
import { filesOf, routeOf, SMALL_SNAPSHOT_BYTES } from './bundle.ts';
import { parallelismOf } from './manifest.ts';
import type { Site } from './site.ts';
import type { KubeCluster } from './traits.ts';
import { DEFAULT_VOLUME_BYTES } from './workspace/claims.ts';
import {
  accessModeOf,
  claimName,
  hasSeveralPods,
  hasVolumePerPod,
  isTiedToOneNode,
  keepsFiles,
} from './workspace/layout.ts';
import { refuseFleetingWorkdir } from './workspace/workdir.ts';

/** They travel in Secrets. */
const MOST_POINTS_BYTES = 4 * 1024 ** 2;
const IN_SECRETS = 'The Secret holds the runner, a small snapshot (which may add a Secret or two)';

/** The text is the request, and in comments what travels beside it. */
export function planJob({ cluster, launcher, surroundings }: Site, job: Submission): Plan {
  const { command } = job.spec;
  refuseFleetingWorkdir(cluster, job.spec);
  if (surroundings.isDetached && cluster.lacksStorage && !job.spec.autoPull) throw cannotDetach(cluster);
  const manifest = launcher.describe(job);
  const files = filesOf(cluster, job);
  if (job.spec.sweep) refuseUnfitSweep(cluster, job, files.points ?? '');
  const start = String(files['command.sh']).trimEnd().replace(/^/gm, '#   ');
  const text = `${manifest}\n${describeClaim(cluster, job)}# ${cluster.command?.carrier ?? IN_SECRETS}, and command.sh:\n${start}\n`;
  const ignored = slurmOnlyDirectives(command);
  const parallelism = parallelismOf(job.spec);
  const writesNothing = job.spec.sync === 'none' && !job.spec.outputs.length;
  const notes = [
    ...(ignored.length ? [`These directives mean nothing on ${cluster.name}: ${ignored.join(' ')}`] : []),
    ...(keepsFiles(cluster) || (!cluster.lacksStorage && writesNothing) ? [] : [whatLasts(cluster, job)]),
    ...(mostAttempts(job.spec) && !keepsFiles(cluster) && job.spec.sync !== 'none'
      ? [`${cluster.name} has no workspace: each attempt starts in a fresh folder, without the last one's checkpoints.`]
      : []),
    ...(parallelism < taskCount(job.spec) && !job.spec.sweep?.maxParallel
      ? [`At most ${parallelism} tasks run at once. --max-parallel changes that.`]
      : []),
    ...(cluster.autoWorkspace?.isShareable === false && isTiedToOneNode(cluster, job.spec) && parallelism > 1
      ? [
          `The tasks share a volume that only one node can mount, so they all run there. To spread them, set workspace to a ReadWriteMany claim.`,
        ]
      : []),
  ];
  return { text, notes };
}

function describeClaim(cluster: KubeCluster, { id, spec }: Submission): string {
  const { autoWorkspace } = cluster;
  if (!autoWorkspace) return '';
  const isOpen = autoWorkspace.isShareable === undefined && hasSeveralPods(spec);
  const later = isOpen
    ? '# If the class turns out to have ReadWriteMany volumes, all pods share one such claim.\n'
    : '';
  if (hasVolumePerPod(cluster, spec)) return later;
  const size = formatBytes(autoWorkspace.bytes ?? DEFAULT_VOLUME_BYTES);
  return `# The claim ${claimName(id)} is made first: ${size}, ${accessModeOf(cluster, spec)}.\n${later}`;
}

function refuseUnfitSweep(cluster: KubeCluster, job: Submission, points: string): void {
  if (isArray(job.spec) && !keepsFiles(cluster))
    throw usageError(
      `An array's tasks work in one folder, and ${cluster.name} has no workspace for it.`,
      'Set workspace for it.',
    );
  if (points.length > MOST_POINTS_BYTES)
    throw usageError(
      `The sweep's points take ${formatBytes(points.length)}, and ${cluster.name} takes ${formatBytes(MOST_POINTS_BYTES)}.`,
      'Split it.',
    );
  if (keepsFiles(cluster) || routeOf(cluster, job) !== 'stream') return;
  throw usageError(
    `Without a workspace, ${cluster.name} cannot run a sweep of a folder over ${formatBytes(SMALL_SNAPSHOT_BYTES)}.`,
    'Set workspace for it, or keep large files home with .sortieignore.',
  );
}

function cannotDetach({ name, lacksStorage }: KubeCluster): Error {
  return usageError(
    `Nothing on ${name} can keep a detached job's log and files: ${lacksStorage}.`,
    'Leave out -d, or set workspace to a volume claim. With workspace = "none", a background process fetches them as the job ends, if this machine is on.',
  );
}

function whatLasts({ name, lacksStorage, holdSeconds }: KubeCluster, { spec }: Submission): string {
  const why = lacksStorage
    ? `Nothing on ${name} can keep the job's files: ${lacksStorage}.`
    : `${name} has no workspace.`;
  const cost = spec.gpus ? ' The pod keeps its GPUs until then.' : '';
  return holdSeconds
    ? `${why} This machine must be on within ${formatDuration(holdSeconds)} of the job's end, to fetch them from its pod.${cost}`
    : `${why} With a hold of 0s, the job's files go with its pod.`;
}
