import type { Backend, Surroundings } from '../backends/backend.ts';
import { openBackend } from '../backends/index.ts';
import type { Cluster } from '../model/cluster.ts';
import { watchFolder } from '../system/folders.ts';
import { lockAt, type NamedLock } from '../system/lock.ts';
import { type Clock, systemClock } from '../system/time.ts';
import { type Briefing, sendBriefing } from './keeper/socket.ts';

/** All that the engine does not do by itself, but for its files. Its tests pass in their own. */
export interface Runtime {
  clock: Clock;
  lockAt(path: string): NamedLock;
  watchFolder: typeof watchFolder;
  openBackend(cluster: Cluster, surroundings: Surroundings): Promise<Backend>;
  /** Hands jobs to the keeper of a state folder, which is started if there is none. */
  brief(home: string, briefing: Briefing): Promise<void>;
}

export const realRuntime: Runtime = { clock: systemClock, lockAt, watchFolder, openBackend, brief: sendBriefing };
