import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import { isKind } from '../../errors.ts';
import {
  dryRun,
  type ErrorCode,
  findPlaces,
  requireProjectFolder,
  SortieError,
  type SubmitOptions,
  submit,
} from '../../index.ts';
import { makeFolder, makePrivateFolder } from '../../system/folders.ts';
import { realPathIfAny } from '../../system/local-paths.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { follow, runDirOf } from './follow.ts';
import { readSettings, type Settings } from './settings.ts';
import { IMAGE, OWN_CLUSTER, type Site, siteOf, withHold } from './site.ts';
import type { Variables } from './variables.ts';

/** Not a name that a user's own table has, with which it would merge. */
const JOB_TABLE = 'brun job';
/** The original copies a folder of any size. */
const NO_LIMITS = { max_upload: Number.MAX_SAFE_INTEGER, max_upload_files: 999_999_999 };
/** At the top of a volume, as a workbench's home is. Often only root may read it. */
const VOLUME_LITTER = 'lost+found';

/** Where brun and its port differ. */
export interface Dialect {
  /** What reads the command, if not the image's `sh`. */
  shell?: string;
  tellRunDir(line: string): void;
}

/** Submits `args` as a job. */
export async function run(invocation: Invocation, variables: Variables, dialect: Dialect): Promise<Outcome> {
  const { args, screen } = invocation;
  const { cwd } = invocation.options;
  const settings = readSettings(variables, args, cwd, dialect.shell);
  const { context, waiting, isVerbose } = settings;
  const site = siteOf(invocation.options);
  const options = optionsFor(settings, site, invocation.options);
  const request = { ...settings.request, job: JOB_TABLE, on: site.on };
  // With no context the original makes no folder, so the log is kept among sortie's own files.
  if (!context) request.outputDir = join(logsFolder(options), randomUUID());
  if (isVerbose || variables.isOn('DEBUG', false))
    for (const [key, value] of Object.entries({ ...request, context }))
      if (value !== undefined) screen.say(`${key}: ${value}`);
  const explain = (error: unknown): never => withOwnHint(error, variables);
  if (isVerbose) screen.print((await dryRun(request, { ...options, onNote: undefined }).catch(explain)).request);

  const job = await submit(request, options).catch(explain);
  if (waiting) {
    const outcome = await follow(invocation, job, waiting);
    if (context) dialect.tellRunDir(`RUNDIR: ${runDirOf(outcome.value, cwd)}`);
    return outcome;
  }
  if (context) makeFolder(job.outputDir);
  screen.print(context ? `${job.name} ${runDirOf(job, cwd)}\n` : `${job.name}\n`);
  screen.say(`Not waiting for ${job.name}. Delete it when it is over: bdel ${job.name}`);
  return { exitCode: 0, value: job };
}

function optionsFor(settings: Settings, site: Site, { cwd, env }: Invocation['options']): SubmitOptions {
  const { request, queue, context, jobsDir, waiting } = settings;
  // People work in a workbench's home folder. A laptop's holds far more than a job should get.
  if (context && !env.KUBERNETES_SERVICE_HOST) requireProjectFolder({ project: realPathIfAny(context), env });
  // Only pods have `keep` and `resources`, and a table's keys are passed over elsewhere.
  const table = {
    // Whoever waits for the job decides whether it goes, and that may be a later bwait.
    keep: true,
    // This makes the request the limit too.
    resources: request.cpus ? { cpu: request.cpus } : undefined,
    // Not in the cluster's table, whose image would also be the one that reads a workspace, whatever `IMAGE` says.
    ...(site.cluster === OWN_CLUSTER && { image: IMAGE, queue }),
    ...NO_LIMITS,
  };
  const isJobsDirAtTop = context && realPathIfAny(dirname(jobsDir)) === realPathIfAny(context);
  return {
    ...withHold({
      ...site.options,
      config: { ...site.options.config, jobs: { [JOB_TABLE]: table } },
      cwd: context ?? cwd,
      project: context ?? cwd,
    }),
    detached: !waiting,
    autoPull: { logName: `${request.name}.log` },
    wholeFolder: context ? { except: [VOLUME_LITTER, ...(isJobsDirAtTop ? [jobsDir] : [])] } : undefined,
  };
}

function logsFolder(options: SubmitOptions): string {
  const folder = join(findPlaces(options).home, 'brun-logs');
  makePrivateFolder(folder);
  return folder;
}

/** The library's hints name its own settings, and for a missing queue may suggest that of another GPU. */
function withOwnHint(error: unknown, variables: Variables): never {
  if (!isKind(error, 'usage', 'rejected')) throw error;
  const hints: Partial<Record<ErrorCode, string>> = {
    'output-dir-taken': 'Give the job another name, or delete it and move its folder away.',
    'output-dir-unusable': 'Run it from a folder that you can write, or with brun set JOBS_DIR.',
    'unknown-queue': `Set another ${variables.spell('GPU')}, or name one of \`oc get localqueues\` in SORTIE_QUEUE.`,
  };
  const hint = error.reason && hints[error.reason];
  throw hint ? new SortieError(error.kind, error.message, hint, { cause: error }) : error;
}
