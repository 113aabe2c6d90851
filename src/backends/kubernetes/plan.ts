import { stringify } from 'yaml';
import type { KubernetesCluster } from '../../job/cluster.ts';
import { formatBytes, formatDuration } from '../../job/format.ts';
import type { Submission } from '../../job/record.ts';
import type { Plan } from '../backend.ts';
import { filesOf, INLINE_OUTPUT_BYTES, secretName } from './bundle.ts';
import { jobManifest, serviceManifest } from './manifest.ts';
import { refuseFleetingWorkdir } from './workspace/workdir.ts';

/** The text is valid YAML: the Job, and in comments what its Secret holds. */
export function planJob(cluster: KubernetesCluster, job: Submission): Plan {
  const { command } = job.spec;
  refuseFleetingWorkdir(cluster, job.spec);
  const objects = [jobManifest(cluster, job, [secretName(job.id, 0)]), serviceManifest(job) ?? []].flat();
  const manifest = objects
    .map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' }))
    .join('---\n');
  const start = String(filesOf(job)['command.sh']).trimEnd().replace(/^/gm, '#   ');
  const text = `${manifest}\n# The Secret holds the runner, a small snapshot (which may add a Secret or two), and command.sh:\n${start}\n`;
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
