import { tolerate } from '../../transport/kube/api.ts';
import { markerToken, type PodExit, parsePodExit } from './exit-record.ts';
import type { Pod } from './objects.ts';
import type { PodAccess } from './pod-access.ts';

const CLOSE_LOOKS = 8;

/** Questions about one pod or job (its events, or its log's last line) are asked for a few in each query, in turn. */
export function takeTurns<T>(all: T[]): { now: T[]; later: T[] } {
  const first = Math.floor(Math.random() * all.length);
  const turns = [...all.slice(first), ...all.slice(0, first)];
  return { now: turns.slice(0, CLOSE_LOOKS), later: turns.slice(CLOSE_LOOKS) };
}

export function exitInMark(mark: string | undefined): PodExit | undefined {
  return parsePodExit(mark?.replace(/^end /, '') ?? '');
}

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
