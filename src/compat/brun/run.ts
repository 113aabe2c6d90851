import { dryRun, SortieError, submit } from '../../index.ts';
import { isKind } from '../../job/errors.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { notesOn } from './command-line.ts';
import { follow, runDirOf } from './follow.ts';
import { keepHome } from './jobs-folder.ts';
import { readSettings } from './settings.ts';
import { siteOf } from './site.ts';
import type { Variables } from './variables.ts';

/** Not a name that a user's own table has, with which it would merge. */
const JOB_TABLE = 'brun job';

/** Submits `args` as a job. `tellRunDir` gets the `RUNDIR:` line, which brun and its port print to different streams. */
export async function run(
  invocation: Invocation,
  variables: Variables,
  tellRunDir: (line: string) => void,
): Promise<Outcome> {
  const { args, screen } = invocation;
  const { cwd, onNote } = invocation.options;
  const { context, jobsDir, waiting, isVerbose, ...settings } = readSettings(variables, args, cwd);
  const site = siteOf(invocation.options);
  const request = { ...settings.request, job: JOB_TABLE, on: site.on };
  // Whoever waits for the job decides whether it goes, and that may be a later bwait. Only pods have `keep`.
  const config = { ...site.options.config, jobs: { [JOB_TABLE]: { keep: true } } };
  const options = { ...site.options, config, cwd: context ?? cwd, project: context ?? cwd, detached: !waiting };
  if (isVerbose || variables.text('DEBUG'))
    for (const [key, value] of Object.entries({ ...request, context }))
      if (value !== undefined) screen.say(`${key}: ${value}`);
  for (const note of notesOn(args)) onNote?.(note);
  if (context) keepHome(jobsDir, context, onNote);
  const explain = (error: unknown): never => withOwnHint(error, variables);
  if (isVerbose) screen.print((await dryRun(request, { ...options, onNote: undefined }).catch(explain)).request);

  const job = await submit(request, options).catch(explain);
  if (waiting) return follow(invocation, job, waiting, context ? tellRunDir : undefined);
  screen.print(context ? `${job.name} ${runDirOf(job, cwd)}\n` : `${job.name}\n`);
  screen.say(
    `\`bwait ${job.name}\` brings its results home and deletes it. \`bdel ${job.name}\` does not wait for the end.`,
  );
  return { exitCode: 0, value: job };
}

/** The library's hints name its own settings, and for a missing queue may suggest that of another GPU. */
function withOwnHint(error: unknown, variables: Variables): never {
  if (!isKind(error, 'usage', 'rejected')) throw error;
  const hints: [RegExp, string][] = [
    [
      /^The results cannot go to .*: (it is not empty|those of)/s,
      'Give the job another name, or delete it and move its folder away.',
    ],
    [/^The results cannot go to /, 'Run it from a folder that you can write, or with brun set JOBS_DIR.'],
    [
      / has no queue "/,
      `Set another ${variables.spell('GPU')}, or name one of \`oc get localqueues\` in SORTIE_QUEUE.`,
    ],
  ];
  const hint = hints.find(([cause]) => cause.test(error.message))?.[1];
  throw hint ? new SortieError(error.kind, error.message, hint, { cause: error }) : error;
}
