/** sortie as a library. The command line acts on jobs and clusters through this alone. */
export type { ListedJob } from './backends/all-jobs.ts';
export type { Finding } from './backends/backend.ts';
export { readEnvFile } from './config/env-file.ts';
export { type JobFlag, jobFlags, requestFromFlags } from './config/flags.ts';
export type { ConfigTables, JobRequest, SecretRequest } from './config/index.ts';
export { parseManifest } from './config/manifest-file.ts';
export { findPlaces, type Places, type Surroundings } from './config/places.ts';
export { requireProjectFolder } from './config/project-folder.ts';
export { addToProjectFile, type Configuration, checkConfiguration, configuration } from './config/public.ts';
export * as sbatch from './config/sbatch/index.ts';
export type { SbatchOption } from './config/sbatch/options.ts';
export { lastingSecretName as checkSecretName, readSecretFile } from './config/secrets.ts';
export { requireTrust, setTrust, Untrusted } from './config/trust/store.ts';
export type { SubmitOptions } from './engine/admit/options.ts';
export { type Adopted, type AdoptOptions, adopt } from './engine/adopt/index.ts';
export {
  dryRunAgain,
  type RerunRequest,
  type ResumeRequest,
  rerun,
  resume,
  validateAgain,
} from './engine/again/index.ts';
export { cancel } from './engine/cancel.ts';
export { type ClusterReport, type ClustersOptions, clusters } from './engine/capacity.ts';
export type { CheckName, Problem } from './engine/checks/problems.ts';
export type { PlaceValidation, Validation } from './engine/checks/validate.ts';
export {
  type CheckResult,
  type ClusterResult,
  check,
  connected,
  login,
  logout,
  type SyncResult,
  sync,
} from './engine/clusters.ts';
export type { Options } from './engine/context.ts';
export { type Copied, type CopyOptions, copy } from './engine/copy/index.ts';
export type { DryRun } from './engine/dry-run.ts';
export { type EventsOptions, events, type SortieEvent } from './engine/events.ts';
export { type ForwardOptions, forward } from './engine/forward.ts';
export { type GcOptions, type GcResult, gc } from './engine/gc.ts';
export { type InitOptions, init, type Written } from './engine/init.ts';
export { type ExecOptions, exec, type InsideOptions, waitUntilRunning } from './engine/inside.ts';
export type { Job, JobStep } from './engine/job.ts';
export { keeper } from './engine/keeper/main.ts';
export { type LoginRunOptions, loginRun, type ResolvePathsOptions, resolvePaths } from './engine/login-node.ts';
export { type NamespaceJobs, namespaceJobs } from './engine/namespace-jobs.ts';
export { type JobPod, pods } from './engine/pods.ts';
export { dryRun, validate } from './engine/preview.ts';
export type { Entrant } from './engine/race/describe.ts';
export type { Stay } from './engine/race/moves.ts';
export { type WinnerOptions, waitForWinner } from './engine/race/wait.ts';
export type { Pulled } from './engine/results/fetch.ts';
export {
  type LogsOptions,
  logs,
  type PullOptions,
  pull,
  type WaitOptions,
  wait,
} from './engine/results/index.ts';
export { type SecretOptions, type StoredSecret, syncSecret } from './engine/secrets.ts';
export { type ListOptions, list, recentIds, type StatusOptions, status } from './engine/status.ts';
export { submit } from './engine/submit.ts';
export {
  type Column as TaskColumn,
  cellsOf as taskCells,
  columnsOf as taskColumns,
} from './engine/task-table/columns.ts';
export { tasksCsv } from './engine/task-table/csv.ts';
export type { Task } from './engine/task-table/tasks.ts';
export { type TrustOptions, trust } from './engine/trust.ts';
export { type Explanation, why } from './engine/why/index.ts';
export { type ErrorCode, type ErrorKind, SortieError } from './errors.ts';
export { loadClean } from './load/clean.ts';
export type { LoadProgress, LoadResult } from './load/load-test.ts';
export {
  type LoadReport,
  loadReport,
  parseThresholds,
  reportCsv,
  reportHtml,
  type Series,
  seriesHtml,
  withoutWorkloads,
  workloadsCsv,
} from './load/report/index.ts';
export { reportText } from './load/report/text.ts';
export type { LoadRequest } from './load/request.ts';
export { type LoadOptions, loadRun } from './load/run.ts';
export { loadSample, type SampleRequest, type SampleResult } from './load/sample.ts';
export { loadTimes, type WorkloadTimes } from './load/times.ts';
export type { ClusterQueueLoad, GpuCount, JobCounts, NodeLoad, QueueLoad } from './model/capacity.ts';
export type { Outlook, Position } from './model/diagnosis.ts';
export type { Guarded, GuardedFile } from './model/guarded.ts';
export type { PortPair } from './model/ports.ts';
export type { Progress } from './model/progress.ts';
export type { FailureReason, JobState, WaitReason } from './model/status.ts';
export { jsonOf, type Values } from './text/as-written.ts';
