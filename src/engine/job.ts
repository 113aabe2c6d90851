import { paramsJson } from '../model/params.ts';
import type { PortPair } from '../model/ports.ts';
import { publicId } from '../model/race.ts';
import { isRun, type JobRecord, type Lookup, type RunRecord } from '../model/record.ts';
import type { Command } from '../model/spec.ts';
import { EXIT, exitCodeOf, type FailureReason, isFinal, type JobState, type WaitReason } from '../model/status.ts';
import { taskCount } from '../model/sweep.ts';
import { isSweep } from '../model/tasks.ts';
import { type Values, valuesFrom } from '../text/as-written.ts';
import { quoteAll } from '../text/shell-words.ts';
import { describeEntrants, type Entrant, standingOfRace } from './race/describe.ts';
import { raceOf, winnerOr } from './race/entrants.ts';
import { describeMoves, type Stay } from './race/moves.ts';
import { filesDirOf } from './results/output-dir.ts';
import { mergedSweep } from './spread/describe.ts';
import { type Task, tasksOf } from './task-table/tasks.ts';

/** A job, as the library gives it and `--json` prints it. Times are ISO 8601, in UTC. */
export interface Job {
  id: string;
  name: string;
  /** For a race, the winner; or while there is none, its places with commas between them. */
  cluster: string;
  /** On a cluster of the type `ssh`, the machine that has the job. */
  machine: string | null;
  /** The scheduler's own id. On this machine, the runner's pid. */
  nativeId: string | null;
  /** The `native_name` that it was given, if any. */
  nativeName: string | null;
  state: JobState;
  reason: FailureReason | null;
  /** Why it waits, as a code. `detail` has it in words. */
  waitReason: WaitReason | null;
  /** What `run` and `wait` exit with. `null` until the job is over. */
  exitCode: number | null;
  /** Whether the last query failed, so that `state` may be out of date. */
  stale: boolean;
  attempt: number;
  gitCommit: string | null;
  /** Whether it was sent with changes, or new files, that `gitCommit` does not have. */
  gitEdited: boolean;
  outputDir: string;
  /** Whether all its outputs have been downloaded since it ended. */
  collected: boolean;
  /** Which of its results went from the cluster before they were downloaded. `exitCode` is then 125. */
  lostResults: string | null;
  /** Whether `gc` has removed it from its cluster, or it never got there. */
  removed: boolean;
  submittedAt: string;
  startedAt: string | null;
  endedAt: string | null;
  /** Why the job waits, or how it ended, in words. */
  detail: string | null;
  staleBecause: string | null;
  /** For people to read. */
  command: string;
  project: string;
  nodes: number;
  /** What `forward` carries by default. */
  ports: PortPair[];
  interactive: boolean;
  /** The job's folder on the cluster, until `gc` removes it. The command runs in its `work/`. */
  remoteDir: string | null;
  /** For a race, all but the winner. */
  entrants: Entrant[];
  /** Whether its next attempt may go to another place, which needs the machine that submitted it to be on. */
  moves: boolean;
  /** For a job that may move, or has: where its attempts ran, oldest first. */
  stays: Stay[];
  /** Why its latest attempt was not followed by a race, as its state might not travel. */
  staysBecause: string | null;
  /** What the job finds in `SORTIE_PARAMS`. A sweep's tasks have their own on top. */
  params: Values;
  /** 0 unless the job is a sweep. */
  taskCount: number;
  tasks: Task[];
  /** For a pipeline, its steps, each after those that it needs. */
  steps: JobStep[];
  /** The exact script or manifest, or `null` if none has been sent. Only `status` gives it, when asked to. */
  request?: string | null;
}

export interface JobStep {
  /** The name of its job table, and of those that it needs. */
  name: string;
  needs: string[];
  /** Whether `job` is an earlier one. */
  reused: boolean;
  /** Why it runs or is reused, in words. */
  because: string;
  job: Job;
}

/** A race and its winner are the same job. */
export function toJob(ledger: Lookup, record: JobRecord): Job {
  if (record.kind === 'spread') return plainJob(mergedSweep(ledger, record));
  const shown = winnerOr(ledger, record);
  const race = raceOf(ledger, shown.kind === 'race' ? shown : record);
  if (!race) return plainJob(record);
  const entrants = describeEntrants(ledger, race);
  const job = { ...plainJob(shown), submittedAt: race.submittedAt, entrants, ...describeMoves(ledger, race, shown) };
  return shown.entrant ? job : { ...job, ...standingOfRace(race, entrants) };
}

function plainJob(record: JobRecord): Job {
  const { status } = record;
  const { placement, lostResults, collected = false }: Partial<RunRecord> = isRun(record) ? record : {};
  const { snapshot } = (record.kind === 'race' && record.race.lanes[0]) || record;
  let tasks: Task[] | undefined;
  return {
    id: publicId(record),
    name: record.spec.name,
    cluster: record.cluster.name,
    machine: (record.cluster.type === 'ssh' && placement?.site) || null,
    nativeId: placement?.nativeId ?? null,
    nativeName: record.spec.nativeName ?? null,
    state: status.state,
    reason: status.reason ?? null,
    waitReason: status.waitReason ?? null,
    exitCode: lostResults && isFinal(status.state) ? EXIT.failure : exitCodeOf(status),
    stale: record.staleBecause !== undefined,
    attempt: status.attempt,
    gitCommit: record.git?.commit ?? null,
    gitEdited: Boolean(record.git && snapshot?.isEdited),
    outputDir: filesDirOf(record),
    collected,
    lostResults: lostResults ?? null,
    removed: record.removed ?? false,
    submittedAt: record.submittedAt,
    startedAt: status.startedAt ?? null,
    endedAt: status.endedAt ?? null,
    detail: status.detail ?? null,
    staleBecause: record.staleBecause ?? null,
    command: describeCommand(record.spec.command),
    project: record.project,
    nodes: record.spec.nodes ?? 1,
    ports: record.spec.ports ?? [],
    interactive: record.spec.interactive ?? false,
    remoteDir: placement?.root && !record.removed ? `${placement.root}/jobs/${record.id}` : null,
    entrants: [],
    moves: false,
    stays: [],
    staysBecause: null,
    steps: [],
    params: valuesFrom(paramsJson(record.spec, record.task)),
    taskCount: isSweep(record) ? taskCount(record.spec) : 0,
    // A list of jobs, or a line of news, should not pay for 100,000 rows that nobody reads.
    get tasks() {
      tasks ??= tasksOf(record);
      return tasks;
    },
    set tasks(given) {
      tasks = given;
    },
  };
}

function describeCommand(command: Command): string {
  if (command.kind === 'shell') return command.line;
  return quoteAll(command.kind === 'argv' ? command.argv : [command.file, ...command.args]);
}
