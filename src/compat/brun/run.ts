import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { realPathIfAny } from '../../config/places.ts';
import { dryRun, SortieError, submit } from '../../index.ts';
import { messageOf } from '../../job/errors.ts';
import { RESULTS_MARK } from '../../job/results-mark.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { follow, runDirOf } from './follow.ts';
import { readSettings } from './settings.ts';
import { siteOf } from './site.ts';
import type { Variables } from './variables.ts';

/** Submits `args` as a job. `tellRunDir` gets the `RUNDIR:` line, which brun and its port print to different streams. */
export async function run(
  invocation: Invocation,
  variables: Variables,
  tellRunDir: (line: string) => void,
): Promise<Outcome> {
  const { args, screen } = invocation;
  const { cwd } = invocation.options;
  const { context, jobsDir, waiting, isVerbose, ...settings } = readSettings(variables, args, cwd);
  const site = siteOf(invocation.options);
  const request = { ...settings.request, on: site.on };
  const options = { ...site.options, cwd: context ?? cwd, project: context ?? cwd };
  if (isVerbose || variables.text('DEBUG'))
    for (const [key, value] of Object.entries({ ...request, context }))
      if (value !== undefined) screen.say(`${key}: ${value}`);
  if (context) keepHome(jobsDir, context);
  if (isVerbose) screen.print((await dryRun(request, { ...options, onNote: undefined })).request);

  const job = await submit(request, options);
  if (waiting) return follow(invocation, job, waiting, context ? tellRunDir : undefined);
  screen.print(context ? `${job.name} ${runDirOf(job, cwd)}\n` : `${job.name}\n`);
  screen.say(
    `\`bwait ${job.name}\` brings its results home and deletes it. \`bdel ${job.name}\` does not wait for the end.`,
  );
  return { exitCode: 0, value: job };
}

/** sortie's own results keep out of a snapshot by themselves, but the folder may hold the original tool's too. */
function keepHome(jobsDir: string, context: string): void {
  const mark = join(jobsDir, RESULTS_MARK);
  const isInside = realPathIfAny(jobsDir).startsWith(`${realPathIfAny(context)}/`);
  if (!isInside || !existsSync(`${jobsDir}/`) || existsSync(mark)) return;
  try {
    writeFileSync(mark, '');
  } catch (error) {
    throw new SortieError('storage', messageOf(error), 'Set JOBS_DIR to a folder that you can write.', {
      cause: error,
    });
  }
}
