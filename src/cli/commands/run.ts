import { parseEnvFlags } from '../../config/index.ts';
import { type DryRun, dryRun, type JobRequest, submit } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { countOf, formatBytes } from '../../job/format.ts';
import { quoteAll } from '../../job/shell-words.ts';
import { exactEnvironment } from '../arguments.ts';
import { oneLine } from '../render.ts';
import type { Session } from '../session.ts';
import { attach } from './follow.ts';
import { holdInteractive, withPorts } from './inside.ts';
import { sayWhereRaceStands, watchRace } from './race.ts';
import { parseSecretFiles } from './secrets.ts';

const LISTED_FILES = 20;

export interface RunFlags extends Omit<JobRequest, 'job' | 'command' | 'env'> {
  env?: string[];
  secret?: string[];
  secretFile?: string[];
  bind?: string[];
  detach?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** `operands` are the words before `--`, and `command` those after it. */
export async function runCommand(
  session: Session,
  operands: string[],
  command: string[],
  flags: RunFlags,
): Promise<number> {
  const { terminal, options } = session;
  if (operands.length > 1) {
    throw usageError('A command goes after `--`.', `Try: sortie run -- ${quoteAll([...operands, ...command])}`);
  }
  const { env, secretFile, bind, detach, dryRun: isDry, yes: _yes, json: _json, ...settings } = flags;
  const request = {
    ...settings,
    binds: bind,
    secretFiles: parseSecretFiles(secretFile),
    job: operands[0],
    command,
    env: env && parseEnvFlags(env, exactEnvironment()),
  };
  if (isDry) {
    const planned = await dryRun(request, options);
    terminal.result(planned, () => planned.request + uploadText(planned));
    return 0;
  }
  const job = await submit(request, options);
  if (detach) {
    if (job.entrants.length) sayWhereRaceStands(session, job);
    if (job.ports.length) terminal.say(`To reach its ports: sortie forward ${job.id}`);
    terminal.result(job, () => `${job.id}\n`);
    return 0;
  }
  if (job.entrants.length) await watchRace(session, job);
  else terminal.say(`${job.id}: submitted to ${job.cluster} as ${job.nativeId}.`, terminal.err.dim);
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
