import type { Duplex } from 'node:stream';
import type { Watcher } from '../../model/progress.ts';
import type { Placement } from '../../model/run.ts';
import type { Connection } from '../backend.ts';
import type { Root } from '../folder/root.ts';
import type { Delivery } from '../folder/send.ts';

/** A machine with no scheduler. A job on it is a process, whose pid is the native id. */
export interface Machine {
  /** The `site` of its jobs' placements: its ssh alias, or this machine's host name. */
  site: string;
  isLocal: boolean;
  root: Root;
  connection: Connection;
  /** Puts the job's folder in place, and leaves `start.sh` running with these words after the folder. */
  start(delivery: Delivery, words: string[], watcher: Watcher): Promise<Placement>;
  openPort(port: number): Promise<Duplex>;
  /** Shell text that fails a status query whose answer would mislead. */
  beforeQuery?: string;
}

export function nameOf({ isLocal, site }: Machine): string {
  return isLocal ? 'This machine' : site;
}
