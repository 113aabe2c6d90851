import { usageError } from '../../../errors.ts';
import type { Volume } from '../../../model/pod-settings.ts';
import type { JobSpec } from '../../../model/spec.ts';
import { addingGlobs } from '../../../text/globs.ts';
import type { KubeCluster } from '../traits.ts';

/** The claims that a helper pod needs, besides the workspace, to read the outputs of a job that ran in a workdir. */
export function workdirVolumes({ workdir, outputs, pod }: JobSpec): Record<string, Volume> {
  if (!workdir || !addingGlobs(outputs).length) return {};
  return Object.fromEntries(
    Object.entries(pod?.volumes ?? {}).filter(([path, { claim }]) => claim && mayLieUnder(workdir, path)),
  );
}

/** Whether the job has outputs in a workdir that goes with its pod. */
export function hasFleetingOutputs(spec: JobSpec): boolean {
  return Boolean(spec.workdir) && addingGlobs(spec.outputs).length > 0 && !Object.keys(workdirVolumes(spec)).length;
}

/** With a workspace, outputs are read after the job's pod has ended, so they must be on a volume that outlasts it. */
export function refuseFleetingWorkdir({ workspace, workspacePath }: KubeCluster, spec: JobSpec): void {
  const { workdir = '' } = spec;
  if (!workspace || !hasFleetingOutputs(spec) || mayLieUnder(workdir, workspacePath)) return;
  throw usageError(
    `The workdir ${workdir} is on no volume claim, so its outputs would go with the pod.`,
    `Work under ${workspacePath} or another claim, or leave out --outputs.`,
  );
}

/** Only the pod can tell where a path that starts with a variable leads. */
function mayLieUnder(path: string, mount: string): boolean {
  return !path.startsWith('/') || `${path}/`.startsWith(`${mount}/`);
}
