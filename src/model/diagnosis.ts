import { nearest } from '../text/suggest.ts';

/** Whether waiting will help. `blocked` means not until someone acts, as on a hold or a drained node. */
export type Outlook = 'yes' | 'no' | 'blocked' | 'unknown';

export interface Position {
  queue: string;
  /** From 1, among the `of` jobs there that are ready to start. */
  place: number;
  of: number;
}

/** What a cluster can add to a job's status. `facts` and `advice` are whole sentences. */
export interface Diagnosis {
  outlook: Outlook;
  facts: string[];
  advice: string[];
  position?: Position;
  estimatedStart?: string;
}

const MOST_NAMES = 6;

/** Such as `a, b and 12 more`. */
export function someOf(names: string[]): string {
  const more = names.length - MOST_NAMES;
  return more > 0 ? `${names.slice(0, MOST_NAMES).join(', ')} and ${more} more` : names.join(', ');
}

/** For a job that names a queue which the cluster lacks. */
export function adviceOnQueues(wanted: string, names: string[]): string[] {
  const close = nearest(wanted, names);
  if (close) return [`Did you mean --queue ${close}?`];
  return names.length ? [`Give --queue one of: ${someOf(names)}.`] : [];
}

/** How a job's `detail` begins if it would wait for ever. */
export const NEVER = 'Waiting will not help:';
