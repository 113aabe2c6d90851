import { tolerate } from '../../transport/kube/api.ts';
import { markerToken } from './exit-record.ts';
import type { Pod } from './objects.ts';
import type { PodAccess } from './pod-access.ts';

/** What `pod.sh` says on the last line of the log, if that line is its own. */
export async function lastMark(
  access: PodAccess,
  id: string,
  pod: Pod,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const text = await access.tailOf(pod, signal).catch(tolerate(400, 403, 404, 500));
  return text?.split(`\x1e${markerToken(id)}`)[1]?.trim();
}
