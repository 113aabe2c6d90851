import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { withLock } from '../../system/lock.ts';
import { assignments } from '../../text/shell-words.ts';
import { lockFor, noteState } from './cache.ts';
import script from './checkout.sh?raw';
import handBack from './hand-back.sh?raw';
import { askInHome } from './login-shell.ts';
import type { Project } from './project.ts';
import { packOf, readHead } from './repository.ts';
import { type ClusterSettings, spelledValue } from './settings.ts';

/** The folder of a checkout that holds a link to each job's own copy. */
export const STAND_INS = '.sortie-jobs';
/** Where a job runs, these have other values than on the login node. */
const NOT_AS_IN_JOB = /^(_|(OLD)?PWD|TMPDIR|(SLURM|SORTIE|CLUV)_.*)$/;

/** The user's checkout of the repository on a cluster. */
export interface Checkout {
  top: string;
  /** The same, with no link in it. */
  real: string;
  /** The login's variables that hold a path, or the user's name. */
  variables: Map<string, string>;
  /** Empty if the project has none. */
  commit: string;
  /** Why it was left at another commit. */
  held?: string;
  /** Whether that is only for the sake of queued jobs. */
  isBusy: boolean;
  /** Its tracked files that have been changed there. */
  edited: string[];
  isUnsynced: boolean;
  /** When it was looked at, by the cluster's clock. */
  seenAt: Date;
}

/** Does what `cluv sync` does to the checkout, with the commit sent from here. `isForced` runs `uv sync` in any case. */
export async function syncCheckout(
  project: Project,
  cluster: ClusterSettings,
  { mayPrompt, isForced }: { mayPrompt: boolean; isForced?: boolean },
): Promise<Checkout> {
  const { settings, options } = project;
  const { repository, results, resultsLink } = project.layout(cluster);
  const head = await readHead(project);
  const cache = cluster.env.get('UV_CACHE_DIR');
  const paths = {
    CLUV_CHECKOUT: repository,
    ...(results && { CLUV_RESULTS: results }),
    ...(cache && { UV_CACHE_DIR: spelledValue(cache) }),
  };
  const call = (stdin?: Readable) => {
    const variables = assignments({
      ...head,
      stand_ins: STAND_INS,
      project: posix.join(settings.prefix, settings.member),
      workspace: settings.workspace,
      link: resultsLink,
      has_pack: Boolean(stdin),
      is_package: settings.isPackage,
      is_forced: isForced,
      is_slurm: project.isSlurm(cluster),
    });
    const text = `checkout=$CLUV_CHECKOUT results=\${CLUV_RESULTS-}\n${variables}${handBack}${script}`;
    return askInHome(project, cluster.name, text, { stdin, paths, mayPrompt }).finally(() => stdin?.destroy());
  };
  // trillium and trillium-gpu share their homes.
  const lock = lockFor(project, cluster.name.replace(/-gpu$/, ''), repository);
  const { reply, stderr } = await withLock(
    lock,
    async () => {
      const first = await call();
      return first.reply('missing').length ? call(await packOf(project, head.commit, first.reply('known'))) : first;
    },
    options.signal,
  );

  const variables = reply('variable').map((line) => line.split(/=(.*)/s, 2) as [string, string]);
  const checkout: Checkout = {
    top: reply('top')[0] ?? '',
    real: reply('real')[0] ?? '',
    variables: new Map(variables.filter(([name]) => !NOT_AS_IN_JOB.test(name))),
    commit: head.commit,
    held: reply('held')[0],
    isBusy: reply('busy').length > 0,
    edited: reply('edited'),
    isUnsynced: reply('unsynced').length > 0,
    seenAt: new Date(Number(reply('now')[0]) * 1000),
  };
  const where = `${cluster.name}:${checkout.top}`;
  if (checkout.held) project.warn(`${where} stays at its commit, because ${checkout.held}`);
  for (const folder of reply('left'))
    project.warn(`${where} could not be given the files that a job wrote in ${folder}.`);
  if (checkout.isUnsynced) project.warn(`uv sync failed in ${where}:\n${stderr.trim()}`);
  // cluv's Hydra launcher skips its own sync by these.
  if (reply('current').length) {
    const synced = checkout.isUnsynced ? null : head.commit;
    await noteState(project, cluster.name, { checked_out_git_commit: head.commit, last_uv_sync_git_commit: synced });
  }
  return checkout;
}
