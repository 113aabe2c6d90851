import { usageError } from '../../errors.ts';
import type { JobRequest } from '../../index.ts';
import { idStem } from '../../model/id.ts';
import type { Flags } from './flags.ts';

const DEFAULT_SECONDS = 12 * 3600;
/** So that the default sleep ends by itself, and not at the limit, after a slow start of zsh. */
const SLEEP_SLACK_SECONDS = 60;

/** sortie's variables for distributed runs that a pod of csub.py lacks. torchrun and Lightning would act on them. */
const NOT_FROM_OPERATOR = 'NNODES NODE_RANK LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK TORCHELASTIC_RUN_ID';
const NOT_ON_ONE_NODE =
  'NNODES NODE_RANK MASTER_ADDR MASTER_PORT PET_NNODES PET_NODE_RANK PET_MASTER_ADDR PET_MASTER_PORT PET_NPROC_PER_NODE';

/** The folders and the command come as variables. `eval` comes last, so that the aliases of .zshrc hold. */
const launcher = (unwanted: string): string => `csub_command=$CSUB; unset CSUB ${unwanted}
[ ! -r ~/.zshrc ] || source ~/.zshrc
[ -z "\${CSUB_FOLDER-}" ] || cd -- "$CSUB_FOLDER" || exit
[ -z "\${CSUB_VENV-}" ] || source "$CSUB_VENV/bin/activate" || exit
eval "$csub_command"`;

export function requestOf(flags: Flags): JobRequest {
  const workers = wholeNumber('--workers', flags.workers);
  const retries = wholeNumber('--backofflimit', flags.backofflimit);
  const interactive = !flags.train && !workers;
  if (retries && interactive)
    throw usageError('An interactive job is not retried.', 'Add --train, or leave out --backofflimit.');
  const given = flags.time === undefined ? undefined : secondsOf(flags.time);
  const sleep = given ?? DEFAULT_SECONDS;
  const limit = flags.command ? (given ?? (interactive ? DEFAULT_SECONDS : undefined)) : sleep + SLEEP_SLACK_SECONDS;
  const script = launcher(workers ? NOT_FROM_OPERATOR : NOT_ON_ONE_NODE);
  return {
    // The user's text is in front, as `sortie ls` shows only the start of a command.
    command: ['env', `CSUB=${flags.command || `sleep ${sleep}`}`, '/bin/zsh', '-c', script],
    paths: { ...(flags.expFolder && { CSUB_FOLDER: flags.expFolder }), ...(flags.venv && { CSUB_VENV: flags.venv }) },
    sync: 'none',
    interactive,
    time: limit === undefined ? undefined : `${limit}s`,
    gpus: flags.gpus,
    cpus: flags.cpus,
    memory: flags.memory && inBytes(flags.memory),
    nodes: workers + 1,
    retries,
    port: flags.port === undefined ? undefined : [flags.port],
    nodePools: Array.isArray(flags.nodeType) ? flags.nodeType : undefined,
    hostIpc: flags.hostIpc,
    shm: flags.largeShm,
  };
}

export function checkedName(name: string): string {
  if (/^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return name;
  throw usageError(
    `${JSON.stringify(name)} cannot name a workload.`,
    `Use lower-case letters, digits and dashes, and start with a letter, as in ${idStem(name)}.`,
  );
}

/** `USER-YYYYMMDD-HHMMSS`, in local time. */
export function defaultName(user: string, now: Date): string {
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return `${idStem(user)}-${local.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}`;
}

/** Unlike sortie's own durations, bare digits are seconds. */
function secondsOf(written: string): number {
  const parts = /^(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s?)?$/.exec(written.trim())?.slice(1) ?? [];
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = parts.map((digits) => Number(digits ?? 0));
  const total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
  if (total > 0 && Number.isSafeInteger(total)) return total;
  throw usageError(`--time: ${JSON.stringify(written)} is not a duration.`, 'Write it like 12h, 2d6h30m or 90.');
}

/** To Kubernetes `G` is a power of 1000, and to sortie it is `Gi`. */
function inBytes(quantity: string): string {
  const [, amount, unit = ''] = /^(\d*\.?\d+)([kmgtp])b?$/i.exec(quantity.trim()) ?? [];
  return amount ? `${Math.round(Number(amount) * 1000 ** ('kmgtp'.indexOf(unit.toLowerCase()) + 1))}b` : quantity;
}

function wholeNumber(flag: string, written: string): number {
  if (/^\d{1,9}$/.test(written)) return Number(written);
  throw usageError(`${flag}: ${JSON.stringify(written)} is not a count.`, 'Give a whole number, such as 0 or 2.');
}
