import type { Duplex } from 'node:stream';
import type { Run } from '../../model/run.ts';
import type { Shell } from '../../transport/shell.ts';
import type { KubeEvent, Pod } from './objects.ts';

/** The way to a job's pods: the Kubernetes API, or a scheduler's own command. Lists are oldest first. */
export interface PodAccess {
  /** The cluster's name, for messages. */
  readonly cluster: string;
  /** `name` is a job's id, `ID.RANK` or `ID.TASK`. */
  podsOf(name: string, signal?: AbortSignal): Promise<Pod[]>;
  podsOfAll(jobs: Run[], signal?: AbortSignal): Promise<Pod[]>;
  watchPodsOf(id: string, signal?: AbortSignal): AsyncGenerator<Pod[], void>;
  /** The log with a timestamp on each line. It throws `Silence` after `patienceMs` without a byte. */
  logOf(pod: Pod, request: LogRequest, patienceMs: number): AsyncGenerator<Buffer, void>;
  /** The last line of a pod's log. */
  tailOf(pod: Pod, signal?: AbortSignal): Promise<string>;
  eventsOf(uid: string, signal?: AbortSignal): Promise<KubeEvent[]>;
  shellIn(pod: Pod): Shell;
  connectTo(job: Run, pod: Pod, port: number): Promise<Duplex>;
}

export interface LogRequest {
  sinceTime: string | undefined;
  follow: boolean;
  signal: AbortSignal | undefined;
}
