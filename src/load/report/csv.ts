import { csvLine } from '../../text/csv.ts';
import { FAILURE_KINDS, type LoadReport, type RunSummary, STAGES } from './model.ts';

const STAGE_COLUMNS = ['count', 'missing', 'p50Ms', 'p90Ms', 'p99Ms', 'maxMs', 'clock', 'resolutionMs'] as const;
const RUN_COLUMNS = ['rate', 'accepted', 'failed', 'unanswered', 'neverSent', 'unsuccessful'] as const;

/** A row for each run and stage. The run's own figures repeat on each, so that the file is one plain table. */
export function reportCsv({ runs }: LoadReport<RunSummary>): string {
  const kinds = FAILURE_KINDS.map((kind) => `failed.${kind}`);
  const header = ['run', 'stage', ...STAGE_COLUMNS, 'stepMeanMs', ...RUN_COLUMNS, ...kinds, 'throttled', 'throttledMs'];
  const rows = runs.flatMap((run) => {
    const failures = (kind: string) =>
      run.failed === null ? null : (run.errors.find((group) => group.kind === kind)?.count ?? 0);
    return STAGES.map((stage) => [
      run.dir,
      stage,
      ...STAGE_COLUMNS.map((column) => run.stages[stage][column]),
      run.steps.find(({ to }) => to === stage)?.meanMs,
      ...RUN_COLUMNS.map((column) => run[column]),
      ...FAILURE_KINDS.map(failures),
      run.throttling?.count,
      run.throttling?.waitedMs,
    ]);
  });
  return [header, ...rows].map(csvLine).join('');
}

/** A row for each workload, with its latency at each stage. */
export function workloadsCsv({ runs }: LoadReport): string {
  const latencies = STAGES.map((stage) => `${stage}Ms`);
  const header = csvLine(['run', 'index', 'name', 'nativeId', 'outcome', 'due', ...latencies, 'errorKind', 'error']);
  const rows = runs.flatMap(({ dir, workloads }) =>
    workloads.map(({ index, name, nativeId, outcome, due, latencyMs, error }) => {
      const about = [dir, index, name, nativeId, outcome, due === undefined ? '' : new Date(due).toISOString()];
      return csvLine([...about, ...STAGES.map((stage) => latencyMs[stage]), error?.kind, error?.message]);
    }),
  );
  return header + rows.join('');
}
