import type { Status } from '../model/status.ts';

/** The word in an exit record for a log that the runner could not write whole. */
export const CUT = 'cut';
export const LOG_LOSS = "Part of the log was lost, as the cluster's disk was full or failing.";

export function tellingOfLoss<Ending extends Pick<Status, 'detail'>>(ending: Ending, isLogCut?: boolean): Ending {
  return isLogCut ? { ...ending, isLogCut, detail: [ending.detail, LOG_LOSS].filter(Boolean).join(' ') } : ending;
}
