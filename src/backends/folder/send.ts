import { isKind, SortieError } from '../../errors.ts';
import type { Watcher } from '../../model/progress.ts';
import { checkoutOf, type Placement, type Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import claim from '../../runner/claim.sh?raw';
import { environmentHash } from '../../runner/environment.ts';
import { exportLines, RUNNER_FILES } from '../../runner/job-files.ts';
import { ask, compact, type Section, sectionNamed } from '../../transport/shell.ts';
import { Unconfirmed } from '../backend.ts';
import install from './install.sh?raw';
import { payload } from './payload.ts';
import { prepareEnvironment, rebuildScript } from './prepare.ts';
import { pushCommit, repositoryName } from './push.ts';
import receive from './receive.sh?raw';
import { askRoot, expandedAssignment, type Root, rootScript } from './root.ts';
import { forgetPacks, packsToSend, rememberPacks, totalBytes, uploadPacks } from './upload.ts';
import { WITHDRAWN } from './verdict.ts';
import withdrawScript from './withdraw.sh?raw';

/** Up to this much rides with the submission itself, which is then one round trip. */
const INLINE_BYTES = 2 * 1024 * 1024;
/** A busy scheduler makes its submit command retry for about two minutes. */
export const SUBMIT_PATIENCE_MS = 180_000;
/** Once as is, once after missing packs, once after `prepare`, and once more in case a `gc` came between. */
const MOST_ROUNDS = 4;

export interface Delivery {
  job: Submission;
  secrets: Secrets;
  /** The job's own files, from `jobFiles`. */
  files: Record<string, string>;
  /** Shell text that runs before anything is written, and once the job's folder `$dir` is in place. */
  before?: string;
  after?: string;
}

/** Puts a job's folder in place, runs `after`, and gives the expanded root and the script's reply. */
export async function sendJob(
  root: Root,
  delivery: Delivery,
  watcher: Watcher,
): Promise<{ root: string; reply: Section[] }> {
  const { job } = delivery;
  const packs = job.snapshot?.packs ?? [];
  const checkout = checkoutOf(job);
  if (checkout) await pushCommit(root, job.project, checkout.commit, watcher);
  if (totalBytes(packsToSend(root, packs)) > INLINE_BYTES) await uploadPacks(root, packs, watcher);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const reply = await sendOnce(root, delivery, watcher);
    if (sectionNamed(reply, 'installed')) return { root: sectionNamed(reply, 'root')?.text ?? '', reply };
    if (job.spec.prepare && sectionNamed(reply, 'unprepared')) {
      await prepareEnvironment(root, job, job.spec.prepare, watcher);
    } else {
      forgetPacks(root);
      await uploadPacks(root, packs, watcher);
    }
  }
  throw new SortieError('cluster', `${root.cluster}: the job's files keep vanishing from ${root.template}.`);
}

async function sendOnce(root: Root, delivery: Delivery, { signal }: Watcher): Promise<Section[]> {
  const { job, secrets } = delivery;
  const shell = await root.shell();
  const packs = job.snapshot?.packs ?? [];
  const inline = packsToSend(root, packs);
  const files = {
    ...RUNNER_FILES,
    ...delivery.files,
    ...(job.spec.prepare && { 'prepare.sh': rebuildScript(root, job, job.spec.prepare) }),
    ...(job.snapshot && { 'packs/order': packs.map(({ name }) => `${name}\n`).join('') }),
    ...(job.spec.secretNames.length > 0 && { 'secrets.sh': exportLines(secrets) }),
    ...(shell.isRemote && { login: '' }),
  };
  const script = [
    rootScript(root, undefined, {
      id: job.id,
      packs: packs.map(({ name }) => name).join(' '),
      commit: checkoutOf(job)?.commit,
      repository: repositoryName(job.project),
      environment: environmentHash(job),
    }),
    expandedAssignment('workdir', job.spec.workdir),
    delivery.before,
    compact(receive),
    compact(install),
    delivery.after,
  ].join('');
  try {
    const input = () => payload(root.home, inline, files, () => {});
    const reply = await ask(shell, { script, input, patienceMs: SUBMIT_PATIENCE_MS, signal });
    if (inline.length) rememberPacks(root, inline);
    return reply;
  } catch (error) {
    if (delivery.after && isKind(error, 'unreachable', 'interrupted')) throw new Unconfirmed(error.message);
    throw error;
  }
}

/** Takes the job's claim so that it never runs. If the job was quicker, gives its placement. */
export async function withdrawJob(root: Root, job: Submission): Promise<Placement | undefined> {
  const script = rootScript(root, undefined, { id: job.id }) + compact(claim) + compact(withdrawScript);
  const owner = sectionNamed(await askRoot(root, script), 'owner')?.words[0];
  return owner && owner !== WITHDRAWN ? { nativeId: owner } : undefined;
}
