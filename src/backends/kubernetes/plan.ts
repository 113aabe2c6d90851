import type { KubernetesCluster } from '../../job/cluster.ts';
import { formatBytes, formatDuration } from '../../job/format.ts';
import type { Submission } from '../../job/record.ts';
import type { Plan } from '../backend.ts';
import { filesOf, INLINE_OUTPUT_BYTES } from './bundle.ts';
import type { Launcher } from './launcher.ts';
import { refuseFleetingWorkdir } from './workspace/workdir.ts';

const IN_SECRETS = 'The Secret holds the runner, a small snapshot (which may add a Secret or two)';
const IN_VARIABLES = 'SORTIE_PART_0 holds the runner, a small snapshot (which may add more parts)';

/** The text is the request, and in comments what travels beside it. */
export function planJob(cluster: KubernetesCluster, launcher: Launcher, job: Submission): Plan {
  const { command } = job.spec;
  refuseFleetingWorkdir(cluster, job.spec);
  const manifest = launcher.describe(job);
  const start = String(filesOf(job)['command.sh']).trimEnd().replace(/^/gm, '#   ');
  const text = `${manifest}\n# ${cluster.runai?.route === 'cli' ? IN_VARIABLES : IN_SECRETS}, and command.sh:\n${start}\n`;
  const ignored = command.kind === 'script' ? command.directives : [];
  const notes = [
    ...(ignored.length ? [`These directives mean nothing on ${cluster.name}: ${ignored.join(' ')}`] : []),
    ...(cluster.workspace ? [] : [whatLasts(cluster)]),
  ];
  return { text, notes };
}

function whatLasts({ name, outputsInLog, holdSeconds }: KubernetesCluster): string {
  const which = outputsInLog ? `outputs over ${formatBytes(INLINE_OUTPUT_BYTES)}` : 'outputs';
  return `${name} has no workspace: ${which} are lost ${holdSeconds ? `unless fetched within ${formatDuration(holdSeconds)} of the end` : 'when the job ends'}.`;
}
