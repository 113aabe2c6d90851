import { usageError } from '../../errors.ts';
import {
  type DryRun,
  dryRun,
  dryRunAgain,
  type Job,
  type Options,
  type RerunRequest,
  type ResumeRequest,
  requestFromFlags,
  rerun,
  resume,
  submit,
  type Validation,
  validate,
  validateAgain,
} from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { oneLine } from '../../text/layout.ts';
import { quoteAll } from '../../text/shell-words.ts';
import { exactEnvironment } from '../arguments.ts';
import { whereText } from '../render.ts';
import { pointsText } from '../render-points.ts';
import { validationText } from '../render-validation.ts';
import { confirming, type Session } from '../session.ts';
import { attach } from './follow.ts';
import { holdInteractive, withPorts } from './inside.ts';
import { sayWhereRaceStands, watchRace } from './race.ts';

const LISTED_FILES = 20;

export interface RunFlags {
  detach?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  validateOnly?: boolean;
}

/** The three ways to put a request to the library. */
interface Submitter {
  submit(options: Options): Promise<Job>;
  dryRun(options: Options): Promise<DryRun>;
  validate(options: Options): Promise<Validation>;
}

/** `operands` are the words before `--`, and `command` those after it. */
export async function runCommand(
  session: Session,
  operands: string[],
  command: string[],
  flags: RunFlags,
): Promise<number> {
  if (operands.length > 1) {
    throw usageError('A command goes after `--`.', `Try: sortie run -- ${quoteAll([...operands, ...command])}`);
  }
  const request = { ...requestFromFlags(flags, exactEnvironment()), job: operands[0], command };
  return carryOut(session, flags, {
    submit: (options) => submit(request, options),
    dryRun: (options) => dryRun(request, options),
    validate: (options) => validate(request, options),
  });
}

export async function againCommand(
  session: Session,
  verb: 'rerun' | 'resume',
  [id, ...stray]: string[],
  command: string[],
  flags: RunFlags & Pick<RerunRequest & ResumeRequest, 'failed' | 'all' | 'currentCode'>,
): Promise<number> {
  if (stray.length)
    throw usageError(`${verb} takes one job, and a command goes after \`--\`.`, `Try: sortie ${verb} ID -- COMMAND`);
  const { failed, all, currentCode } = flags;
  const request = { ...requestFromFlags(flags, exactEnvironment()), command, failed, all, currentCode };
  return carryOut(session, flags, {
    submit: (options) => (verb === 'rerun' ? rerun : resume)(id, request, options),
    dryRun: (options) => dryRunAgain(verb, id, request, options),
    validate: (options) => validateAgain(verb, id, request, options),
  });
}

async function carryOut(session: Session, flags: RunFlags, submitter: Submitter): Promise<number> {
  const { terminal } = session;
  const options = { ...session.options, env: exactEnvironment(), detached: flags.detach };
  if (flags.dryRun) {
    const planned = await submitter.dryRun(options);
    terminal.result(planned, () => planned.request + pointsText(planned) + uploadText(planned));
    return 0;
  }
  if (flags.validateOnly) {
    const validation = await submitter.validate(options);
    terminal.result(validation, () => validationText(validation, terminal.out));
    return validation.ok ? 0 : EXIT.usage;
  }
  return seeThrough(session, await submitter.submit(confirming({ terminal, options }, flags.yes)), flags.detach);
}

async function seeThrough(session: Session, job: Job, detach: boolean | undefined): Promise<number> {
  const { terminal } = session;
  if (detach) {
    if (job.entrants.length) sayWhereRaceStands(session, job);
    if (job.ports.length) terminal.say(`To reach its ports: sortie forward ${job.id}`);
    terminal.result(job, () => `${job.id}\n`);
    return 0;
  }
  if (job.entrants.length) await watchRace(session, job);
  else if (job.nativeId)
    terminal.say(`${job.id}: submitted to ${whereText(job)} as ${job.nativeId}.`, terminal.err.dim);
  if (job.interactive) return holdInteractive(session, job);
  return withPorts(session, job, () => attach(session, job.id, true));
}

function uploadText({ upload }: DryRun): string {
  if (!upload) return '';
  const isShort = upload.paths.length <= LISTED_FILES;
  const lines = isShort ? upload.paths : upload.largest.map(({ path, bytes }) => `${path} (${formatBytes(bytes)})`);
  const heading = `The snapshot: ${countOf(upload.files, 'file')}, ${formatBytes(upload.bytes)}${isShort ? '' : '. --json lists all; the largest'}`;
  return `\n# ${heading}\n${lines.map((line) => `#   ${oneLine(line)}\n`).join('')}`;
}
