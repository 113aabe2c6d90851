import { setMaxListeners } from 'node:events';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { audit, type Evidence, jobOf } from './audit.ts';
import { doChores, tidyUp } from './chores.ts';
import { Clients, within } from './clients.ts';
import {
  acceptedJobs,
  claimsLeft,
  copiesOf,
  filesOnClusters,
  ledgerIds,
  liveJobs,
  resultsOf,
  runsOf,
  shardIds,
} from './evidence.ts';
import { Faults } from './faults.ts';
import { Grounds } from './grounds.ts';
import { FAULTS, plan } from './plan.ts';
import { isRoamer, roamedOf, submitRoamer } from './roaming.ts';
import { summarize } from './summary.ts';
import { comeBack, shareOut, submit } from './user.ts';

/** No command should take this long, even through the longest outage. */
const HANG_MS = 300_000;
/** A roamer waits in queues again and again. */
const ROAMER_HANG_MS = 3 * HANG_MS;
/** A race's gate gives up after a minute. */
const DRAIN_MS = 90_000;

export interface Settings {
  /** The built command's folder. */
  dist: string;
  seed: number;
  count: number;
  /** For the submissions, and again for waiting afterwards. */
  limitMs: number;
  kinds?: string[];
  /** A folder for the evidence and the state folder of a run that fails. */
  keep?: string;
  signal?: AbortSignal;
  onProgress?: (done: number) => void;
}

/** Submits under faults, mends everything, waits for the jobs, and audits them. It leaves the testbed as it found it. */
export async function soak(settings: Settings) {
  const { dist, count, kinds = FAULTS, keep } = settings;
  const began = Date.now();
  const grounds = new Grounds();
  const clients = new Clients(dist, grounds);
  const faults = new Faults(grounds, clients);
  const over = new AbortController();
  const signal = settings.signal ? AbortSignal.any([settings.signal, over.signal]) : over.signal;
  try {
    await grounds.lay(count);
    const made = await submitAll(settings, grounds, clients, faults, within(settings.limitMs, signal));
    await faults.end();
    signal.throwIfAborted();
    const evidence = await gather(grounds, clients, made, within(settings.limitMs, signal));
    signal.throwIfAborted();
    const summary = summarize({ ...settings, kinds }, evidence, audit(evidence), faults.injected, Date.now() - began);
    if (keep && summary.problems.length) {
      mkdirSync(keep, { recursive: true });
      writeFileSync(join(keep, 'evidence.json'), JSON.stringify(evidence));
      cpSync(grounds.home, join(keep, 'state'), { recursive: true });
    }
    return summary;
  } finally {
    over.abort();
    await faults.end().catch(console.error);
    await clients.sortie(['logout'], AbortSignal.timeout(20_000));
    clients.killKeepers();
    for (const error of await grounds.clear()) console.error(`Could not tidy up: ${error.message}`);
  }
}

async function submitAll(settings: Settings, grounds: Grounds, clients: Clients, faults: Faults, signal: AbortSignal) {
  const planned = plan(settings.seed, settings.count, settings.kinds);
  const submissions = planned.submissions.map((submission) => ({ ...submission, seen: [], chores: [] }));
  const roamers = planned.roamers.map((roamer) => ({ ...roamer, seen: [] }));
  const roaming: Promise<void>[] = [];
  const roam = async (roamer) => {
    const patience = within(ROAMER_HANG_MS, signal);
    roamer.seen = await submitRoamer(grounds, clients, roamer, patience);
    if (patience.aborted) roamer.hung = true;
    else faults.count('client killed', roamer.seen.filter(({ code }) => code === null).length);
  };
  let done = 0;
  await shareOut(submissions, async (submission) => {
    if (signal.aborted) return;
    for (const fault of planned.faults) if (fault.at === submission.number) faults.start(fault);
    roaming.push(...roamers.filter(({ at }) => at === submission.number).map(roam));
    const patience = within(HANG_MS, signal);
    const submitting = submit(grounds, clients, submission, patience);
    const [seen, chores] = await Promise.all([
      submitting,
      doChores(grounds, clients, submission, submitting, patience),
    ]);
    Object.assign(submission, { seen }, chores);
    if (patience.aborted) submission.hung = true;
    else faults.count('client killed', submission.seen.filter(({ code }) => code === null).length);
    settings.onProgress?.(++done);
  });
  await Promise.all(roaming);
  return { submissions, roamers };
}

async function gather(
  grounds: Grounds,
  clients: Clients,
  { submissions, roamers },
  signal: AbortSignal,
): Promise<Evidence> {
  setMaxListeners(0, signal);
  const all = await comeBack(clients, signal);
  const jobs = all.filter((job) => !isRoamer(grounds, job));
  let live = await liveJobs(grounds);
  for (const patience = within(DRAIN_MS, signal); live.length && !patience.aborted; live = await liveJobs(grounds))
    await delay(500);
  const onClusters = await filesOnClusters(grounds);
  const runs = runsOf(grounds).map((run) => {
    const job = jobOf(run, jobs);
    return { ...run, home: job && resultsOf(run, job, onClusters) };
  });
  const roamed = roamedOf(grounds, roamers, all);
  const tidying = await tidyUp(clients, all, signal);
  live.push(...(await claimsLeft(grounds)));
  const copies = copiesOf(jobs, await filesOnClusters(grounds));
  const accepted = await acceptedJobs(grounds);
  return {
    submissions,
    runs,
    jobs,
    roamed,
    live,
    tidying,
    copies,
    accepted,
    ledger: [...ledgerIds(grounds), ...shardIds(grounds)],
  };
}
