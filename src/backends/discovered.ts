import type { Placement } from '../model/run.ts';

/** A run of this user's that was found on its cluster. Nothing in it is to be trusted. */
export interface Discovered {
  id: string;
  /** The text of the record that it carries. A job from an older release has none. */
  record?: string;
  /** Given where a query could not find it out by itself. */
  placement?: Placement;
  /** Some machine has cancelled it. */
  isCancelled?: boolean;
}
