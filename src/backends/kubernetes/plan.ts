import { mostAttempts } from '../../job/attempts.ts';
import type { KubernetesCluster } from '../../job/cluster.ts';
import { usageError } from '../../job/errors.ts';
import { formatBytes, formatDuration } from '../../job/format.ts';
import type { Submission } from '../../job/record.ts';
import { taskCount } from '../../job/sweep.ts';
import type { Plan } from '../backend.ts';
import { filesOf, INLINE_OUTPUT_BYTES, routeOf, SMALL_SNAPSHOT_BYTES } from './bundle.ts';
import type { Launcher } from './launcher.ts';
import { parallelismOf } from './manifest.ts';
import { refuseFleetingWorkdir } from './workspace/workdir.ts';

/** They travel in Secrets. */
const MOST_POINTS_BYTES = 4 * 1024 ** 2;
const IN_SECRETS = 'The Secret holds the runner, a small snapshot (which may add a Secret or two)';
const IN_VARIABLES = 'SORTIE_PART_0 holds the runner, a small snapshot (which may add more parts)';

/** The text is the request, and in comments what travels beside it. */
export function planJob(cluster: KubernetesCluster, launcher: Launcher, job: Submission): Plan {
  const { command } = job.spec;
  refuseFleetingWorkdir(cluster, job.spec);
  const manifest = launcher.describe(job);
  const files = filesOf(job);
  if (job.spec.sweep) refuseLargeSweep(cluster, job, files.points ?? '');
  const start = String(files['command.sh']).trimEnd().replace(/^/gm, '#   ');
  const text = `${manifest}\n# ${cluster.runai?.route === 'cli' ? IN_VARIABLES : IN_SECRETS}, and command.sh:\n${start}\n`;
  const ignored = command.kind === 'script' ? command.directives : [];
  const parallelism = parallelismOf(job.spec);
  const notes = [
    ...(ignored.length ? [`These directives mean nothing on ${cluster.name}: ${ignored.join(' ')}`] : []),
    ...(cluster.workspace || (job.spec.sync === 'none' && !job.spec.outputs.length) ? [] : [whatLasts(cluster)]),
    ...(mostAttempts(job.spec) && !cluster.workspace && job.spec.sync !== 'none'
      ? [`${cluster.name} has no workspace: each attempt starts in a fresh folder, without the last one's checkpoints.`]
      : []),
    ...(parallelism < taskCount(job.spec) && !job.spec.sweep?.maxParallel
      ? [`At most ${parallelism} tasks run at once. --max-parallel changes that.`]
      : []),
  ];
  return { text, notes };
}

function refuseLargeSweep(cluster: KubernetesCluster, job: Submission, points: string): void {
  if (points.length > MOST_POINTS_BYTES)
    throw usageError(
      `The sweep's points take ${formatBytes(points.length)}, and ${cluster.name} takes ${formatBytes(MOST_POINTS_BYTES)}.`,
      'Split it.',
    );
  if (routeOf(cluster, job) !== 'stream') return;
  throw usageError(
    `Without a workspace, ${cluster.name} cannot run a sweep of a folder over ${formatBytes(SMALL_SNAPSHOT_BYTES)}.`,
    'Set workspace for it, or keep large files home with .sortieignore.',
  );
}

function whatLasts({ name, outputsInLog, holdSeconds }: KubernetesCluster): string {
  const which = outputsInLog ? `outputs over ${formatBytes(INLINE_OUTPUT_BYTES)}` : 'outputs';
  return `${name} has no workspace: ${which} are lost ${holdSeconds ? `unless fetched within ${formatDuration(holdSeconds)} of the end` : 'when the job ends'}. Set workspace to keep them.`;
}
