import { relative } from 'node:path';
import { usageError } from '../../errors.ts';
import { dryRun, type Job, sbatch, submit, type WinnerOptions, wait } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { formatDuration } from '../../text/format.ts';
import type { FrontEnd, Outcome } from '../front-end.ts';
import { awaitStart, cancelledText, startOf, winnerOf } from './await-start.ts';
import { addJobLine } from './cache.ts';
import { syncCheckout } from './checkout.ts';
import { changesIn, commitChanges, isCheckSkipped } from './clean-tree.ts';
import { DataSync } from './data.ts';
import { GatedRace, type Submission } from './gated-race.ts';
import { type Entry, entryFor, settled } from './job-table.ts';
import { committedFiles, headCommit } from './repository.ts';
import { submissionsOf } from './submissions.ts';
import { readSubmitLine, type SubmitLine } from './submit-line.ts';
import { testOnly } from './test-only.ts';
import { forVram } from './vram.ts';

const FIRST = 'first';
const EXIT_UNCLEAN = 1;

export const submitCommand: FrontEnd = async (invocation) => {
  const line = readSubmitLine(invocation);
  const { project, flags, target, typed, command } = line;
  const mayPrompt = target !== FIRST;
  const clusters = mayPrompt ? [project.enabledCluster(target)] : await project.connectedClusters();
  const warnings = new Set<string>();
  const asked = clusters.map((cluster) => entryFor(project, cluster, typed, (text) => warnings.add(text)));
  const data = new DataSync(project, { ...flags, mayPrompt });
  for (const warning of warnings) project.warn(warning);

  const changes = await changesIn(project);
  if (changes && !flags.autocommit) {
    if (!isCheckSkipped(project)) {
      project.screen.say(
        `Tracked files have changed:\n${changes}Commit them, add --autocommit, or set SKIP_CLEAN_GIT_CHECK=1.`,
      );
      return { exitCode: EXIT_UNCLEAN };
    }
    project.warn('Tracked files have changed, so your folder is not what GIT_COMMIT names.');
  }

  const { vram } = flags;
  const entries = vram ? await project.onEach(asked, (entry) => forVram(project, entry, vram, mayPrompt)) : asked;
  // It refuses a bad request before anything is committed or copied.
  const plans = await Promise.all(
    submissionsOf(project, entries, command).map(({ request, options }) =>
      dryRun(request, flags.dryRun ? options : { ...options, onNote: undefined }),
    ),
  );
  if (flags.dryRun) {
    project.screen.print(plans.map(({ request }) => request).join('\n'));
    return { exitCode: 0, value: plans.length > 1 ? plans : plans[0] };
  }
  if (entries.some(({ targets }) => targets.some(({ isTest }) => isTest))) return testOnly(project, entries, mayPrompt);
  if (changes && flags.autocommit) await commitChanges(project, invocation.args);

  const [commit, files] = await Promise.all([headCommit(project), committedFiles(project)]);
  const ready = await project.onEach(entries, async (entry) => {
    const { cluster } = entry;
    const checkout = await syncCheckout(project, cluster, { mayPrompt });
    if (checkout.edited.length && cluster.name !== project.here)
      project.warn(`The job runs your commit, without the edits on ${cluster.name} to ${checkout.edited.join(', ')}.`);
    await data.sync(cluster, checkout);
    return { ...(await settled(project, entry)), site: { checkout, files } };
  });
  // Copying data can take hours, and the job is made from the folder as it is now.
  if ((await headCommit(project)) !== commit)
    throw usageError('HEAD moved to another commit during the sync, so nothing is submitted.', 'Submit again.');
  const submissions = submissionsOf(project, ready, command).map(({ request, options, gate }) => ({
    request: { ...request, requireClean: !isCheckSkipped(project) },
    options: { ...options, interactive: mayPrompt && options.interactive },
    gate,
  }));
  const waiting = { ...submissions[0]?.options, onChange: invocation.announce };
  const { job, isLate } = await start(line, submissions, waiting);
  if (!isLate) return finish(line, ready, job, waiting);
  project.screen.say(`The --max-wait of ${formatDuration(flags.maxWait ?? 0)} is over. ${cancelledText(job)}`);
  return { exitCode: EXIT.timeout, value: job };
};

/** Submits, and waits for a race to be decided, or under `--max-wait` for any job to start. */
async function start({ project, flags }: SubmitLine, submissions: Submission[], options: WinnerOptions) {
  const first = submissions[0] as Submission;
  if (first.gate) {
    const race = new GatedRace(project);
    await race.enter(submissions);
    return awaitStart(flags.maxWait, race.jobs, (limited) => race.decide(limited), options);
  }
  const queued = await submit(first.request, first.options);
  if (!flags.maxWait)
    return { job: await winnerOf(queued, { ...options, withdrawIfInterrupted: true }), isLate: false };
  const started = queued.entrants.length ? winnerOf : startOf;
  return awaitStart(flags.maxWait, [queued], (limited) => started(queued, limited), options);
}

async function finish(line: SubmitLine, entries: Entry[], job: Job, options: WinnerOptions): Promise<Outcome> {
  const { project, flags, target, typed, command } = line;
  const { script, targets } = entries.find(({ cluster }) => cluster.name === job.cluster) as Entry;
  if (flags.parsable) project.screen.print(`${target === FIRST ? `${job.cluster}:` : ''}${job.nativeId}\n`);
  project.tell(`Submitted job ${job.nativeId} on ${job.cluster}.`);
  project.tell(
    `Use \`ssh ${job.cluster} sacct -j ${job.nativeId}\` to see its state, or \`sortie logs -f ${job.id}\` to follow it.`,
  );
  addJobLine(project, {
    job_id: Number.parseInt(job.nativeId ?? '', 10),
    cluster: job.cluster,
    job_script: relative(project.settings.folder, script.path),
    git_commit: job.gitCommit ?? '',
    // cluv keeps the local time, with no zone.
    submitted_at: new Date(job.submittedAt).toLocaleString('sv').replace(' ', 'T'),
    sbatch_args: typed.flags.map(sbatch.formatOption),
    program_args: command,
    n_chunks: typed.chunkHours ? job.taskCount : null,
  });
  if (!targets.some(({ waits }) => waits)) return { exitCode: 0, value: job };
  const ended = await wait(job.id, options);
  return { exitCode: ended.exitCode ?? EXIT.failure, value: ended };
}
