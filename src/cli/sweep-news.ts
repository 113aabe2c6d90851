import type { Job } from '../index.ts';
import { newsLine } from './render-why.ts';
import type { Terminal } from './terminal.ts';

const QUIET_MS = 60_000;

/** A sweep's tally changes with every task. A terminal has one live line; elsewhere it comes once a minute at most. */
export function sweepAnnouncer(terminal: Terminal): (job: Job) => void {
  let told = { standing: '', line: '', at: 0 };
  return (job) => {
    if (job.exitCode !== null || !(job.detail || job.stale)) return;
    const line = newsLine(job);
    if (terminal.canRedraw('stderr')) return terminal.live('stderr', terminal.err.dim(line));
    const standing = [job.state, job.stale, job.waitReason].join();
    if (line === told.line || (standing === told.standing && Date.now() - told.at < QUIET_MS)) return;
    told = { standing, line, at: Date.now() };
    terminal.say(line, terminal.err.dim);
  };
}
