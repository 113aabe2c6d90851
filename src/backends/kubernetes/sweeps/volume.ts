import type { Run } from '../../../model/run.ts';
import { assignments } from '../../../text/shell-words.ts';
import type { Shell } from '../../../transport/shell.ts';
import { rootPathOf } from '../bundle.ts';
import { isRunning } from '../objects.ts';
import type { Site } from '../site.ts';
import { getClaim } from '../workspace/claims.ts';
import { claimName } from '../workspace/layout.ts';
import { visit } from '../workspace/visit.ts';

/** Whether the sweep has a claim of its own that is still to be bound, so that none of its pods has started. */
export async function isVolumeUnused({ cluster, namespace }: Site, sweep: Run, signal?: AbortSignal): Promise<boolean> {
  const claim = cluster.autoWorkspace && (await getClaim(namespace, claimName(sweep.id), signal));
  return Boolean(claim && !claim.spec.volumeName);
}

/** A shell on the sweep's workspace, in one of its own pods if any runs. `locate` sets `$root` and `$id` there. */
export async function sweepRoot(
  { cluster, namespace, workspace }: Site,
  sweep: Run,
  signal?: AbortSignal,
): Promise<{ shell: Shell; locate: string }> {
  const running = (await namespace.podsOfAll([sweep], signal)).findLast(isRunning);
  const helperPod = workspace.access.helperPod(sweep, {});
  return {
    shell: running ? visit(namespace.shellIn(running), helperPod, false) : helperPod,
    locate: assignments({ root: rootPathOf(cluster, sweep), id: sweep.id }),
  };
}
