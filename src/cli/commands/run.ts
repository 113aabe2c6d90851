import { usageError } from '../../errors.ts';
import {
  type DryRun,
  dryRun,
  type Job,
  type RerunRequest,
  requestFromFlags,
  rerun,
  submit,
  validate,
} from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { oneLine } from '../../text/layout.ts';
import { quoteAll } from '../../text/shell-words.ts';
import { exactEnvironment } from '../arguments.ts';
import { confirming } from '../confirming.ts';
import { pointsText } from '../render-points.ts';
import { validationText } from '../render-validation.ts';
import type { Session } from '../session.ts';
import { attach } from './follow.ts';
import { holdInteractive, withPorts } from './inside.ts';
import { sayWhereRaceStands, watchRace } from './race.ts';

const LISTED_FILES = 20;

interface SubmitFlags {
  detach?: boolean;
  yes?: boolean;
  json?: boolean;
}

export interface RunFlags extends SubmitFlags {
  dryRun?: boolean;
  validateOnly?: boolean;
}

/** `operands` are the words before `--`, and `command` those after it. */
export async function runCommand(
  session: Session,
  operands: string[],
  command: string[],
  flags: RunFlags,
): Promise<number> {
  const { terminal } = session;
  const options = { ...session.options, env: exactEnvironment() };
  if (operands.length > 1) {
    throw usageError('A command goes after `--`.', `Try: sortie run -- ${quoteAll([...operands, ...command])}`);
  }
  const { detach, dryRun: isDry, validateOnly, yes } = flags;
  const request = { ...requestFromFlags(flags, options.env), job: operands[0], command };
  if (isDry) {
    const planned = await dryRun(request, { ...options, detached: detach });
    terminal.result(planned, () => planned.request + pointsText(planned) + uploadText(planned));
    return 0;
  }
  if (validateOnly) {
    const validation = await validate(request, { ...options, detached: detach });
    terminal.result(validation, () => validationText(validation, terminal.out));
    return validation.ok ? 0 : EXIT.usage;
  }
  return seeThrough(
    session,
    await submit(request, { ...confirming({ terminal, options }, yes), detached: detach }),
    detach,
  );
}

export async function rerunCommand(
  session: Session,
  id: string | undefined,
  flags: RerunRequest & SubmitFlags,
): Promise<number> {
  const { detach, yes, json: _json, ...request } = flags;
  return seeThrough(
    session,
    await rerun(id, request, { ...confirming(session, yes), env: exactEnvironment(), detached: detach }),
    detach,
  );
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
  else if (job.nativeId) terminal.say(`${job.id}: submitted to ${job.cluster} as ${job.nativeId}.`, terminal.err.dim);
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
