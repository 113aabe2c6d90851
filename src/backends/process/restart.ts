import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import type { Report } from '../folder/reports.ts';

/** A restart sends TERM or nothing at all, so without this the job would read as cancelled or as lost. */
export function afterRestart(machine: string, { cancelRequested }: Run, status: Status): Status {
  if (cancelRequested || (status.state !== 'lost' && status.state !== 'cancelled')) return status;
  const detail = `${machine} has restarted, and the job ${status.startedAt ? 'had not finished' : 'was still waiting'}.`;
  return { ...status, state: 'failed', reason: 'node', commandCode: undefined, detail };
}

/** For those who follow a job's files. Only a query can tell whether a signal from outside came from a shutdown. */
export function withoutUnexplainedEnd({ cancelRequested }: Run, report: Report): Report {
  return report.exit?.cause === 'signal' && !report.isCancelled && !cancelRequested
    ? { ...report, exit: undefined }
    : report;
}
