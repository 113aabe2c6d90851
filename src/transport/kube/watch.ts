import { StringDecoder } from 'node:string_decoder';
import { isKind } from '../../errors.ts';
import { backoff, sleep } from '../../system/time.ts';
import { hasStatus, type KubeApi, type Query } from './api.ts';

/** The server ends each watch after this long, so a longer silence is a dead link. */
const WATCH_SECONDS = 15;
const PATIENCE_MS = (WATCH_SECONDS + 5) * 1000;

interface Identified {
  metadata: { uid: string };
}

/**
 * Yields the objects that match, now and after each change. Whenever a watch expires, breaks or falls silent,
 * it lists again. It throws only if that list fails.
 */
export async function* watchObjects<T extends Identified>(
  api: KubeApi,
  path: string,
  query: Query,
  signal?: AbortSignal,
): AsyncGenerator<T[], void> {
  for (let briefWatches = 0; ; ) {
    const { items, version } = await api.list<T>(path, query, signal);
    const objects = new Map(items.map((item) => [item.metadata.uid, item]));
    yield items;
    const began = Date.now();
    try {
      for await (const { type, object } of eventsOf<T>(api, path, { ...query, resourceVersion: version }, signal)) {
        if (type === 'ERROR') break;
        if (type === 'DELETED') objects.delete(object.metadata.uid);
        else if (type === 'ADDED' || type === 'MODIFIED') objects.set(object.metadata.uid, object);
        yield [...objects.values()];
      }
    } catch (error) {
      if (!needsNewList(error)) throw error;
    }
    briefWatches = Date.now() - began < 5000 ? briefWatches + 1 : 0;
    if (briefWatches) await sleep(backoff(briefWatches, 100, 3000), signal);
  }
}

/** `LISTED` is an object as a list had it, so the time of its changes is not known. */
export type Change = 'LISTED' | 'ADDED' | 'MODIFIED' | 'DELETED';

/** Reports each change to the objects that match, and keeps none. After a break it lists again. It ends only by throwing. */
export async function watchChanges<T extends { metadata: { resourceVersion?: string } }>(
  api: KubeApi,
  path: string,
  query: Query,
  { onChange, onListed, signal }: { onChange(object: T, change: Change): void; onListed(): void; signal: AbortSignal },
): Promise<never> {
  for (;;) {
    let version: string | undefined = await api.forEach<T>(path, query, (object) => onChange(object, 'LISTED'), signal);
    onListed();
    try {
      while (version) {
        const from: Query = { ...query, allowWatchBookmarks: true, resourceVersion: version };
        const began = Date.now();
        for await (const { type, object } of eventsOf<T>(api, path, from, signal)) {
          version = type === 'ERROR' ? undefined : object.metadata.resourceVersion;
          if (type !== 'ERROR' && type !== 'BOOKMARK') onChange(object, type as Change);
        }
        // The server drops a watcher that falls behind. What is replayed then would get the time of its arrival.
        if (Date.now() - began < (WATCH_SECONDS - 1) * 1000) break;
      }
    } catch (error) {
      if (!needsNewList(error)) throw error;
    }
    await sleep(2000, signal);
  }
}

/** Whether a watch broke or expired. Without the right to watch, listing again becomes polling. */
function needsNewList(error: unknown): boolean {
  return isKind(error, 'unreachable') || hasStatus(error, 403, 410) || error instanceof SyntaxError;
}

type Event<T> = { type: string; object: T };

async function* eventsOf<T>(api: KubeApi, path: string, from: Query, signal?: AbortSignal): AsyncGenerator<Event<T>> {
  const query = { ...from, watch: true, timeoutSeconds: WATCH_SECONDS };
  const decoder = new StringDecoder();
  let rest = '';
  for await (const chunk of api.stream(path, { query, signal }, PATIENCE_MS)) {
    const lines = (rest + decoder.write(chunk)).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines) if (line) yield JSON.parse(line);
  }
}
