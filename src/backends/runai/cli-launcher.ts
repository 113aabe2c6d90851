import { join } from 'node:path';
import { isKind, type SortieError, usageError } from '../../errors.ts';
import { NameInUse, nativeNameOf } from '../../model/native-name.ts';
import type { Watcher } from '../../model/progress.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Run, Submission } from '../../model/run.ts';
import type { RunaiCluster, RunaiDialect } from '../../model/runai-cluster.ts';
import type { Secrets } from '../../model/spec.ts';
import { isFinal } from '../../model/status.ts';
import { readTextIfAny, removeIfAny, writeAtomically } from '../../system/files.ts';
import { isProcessAlive } from '../../system/processes.ts';
import { quote } from '../../text/shell-words.ts';
import { isTrouble, isTroubleOf, RunaiError } from '../../transport/runai/command.ts';
import { UnclearRefusal, Unconfirmed } from '../backend.ts';
import { secretContents, secretName } from '../kubernetes/bundle.ts';
import type { Launcher } from '../kubernetes/launcher.ts';
import { idOf, type KubeJob, type Pod } from '../kubernetes/objects.ts';
import { markAccepted } from '../kubernetes/records.ts';
import { checkReferences } from '../kubernetes/references.ts';
import { createSecrets, deleteSecrets } from '../kubernetes/secrets.ts';
import { plainTemplate, sidecarRefusal } from '../kubernetes/sidecars.ts';
import type { Site } from '../kubernetes/site.ts';
import { TAKEN_ANNOTATION } from '../kubernetes/sweeps/taken.ts';
import { keepsFiles } from '../kubernetes/workspace/layout.ts';
import { type Boot, submitArgv } from './argv.ts';
import { bootFrom, LOADER, packVariables, partName, withMountedSecrets } from './boot.ts';
import { asJob, podNameIn } from './listing.ts';
import type { Project } from './project.ts';
import { hiddenCauses } from './traits.ts';
import { Turns, turnFiles, turnVariables } from './turns.ts';
import { kindOf, secretFlagOf } from './workload.ts';

/** v2 waits a minute for its workload to appear. */
const SUBMIT_PATIENCE_MS = 120_000;
/** How long the control plane's list may lack a workload that it has accepted. */
const LIST_LAG_MS = 60_000;

type Known = Submission & Partial<Run>;

/** Route `cli`: native workloads, to which the site's policies apply. */
export class CliLauncher implements Launcher {
  readonly sweeps: Turns;
  private readonly cluster: RunaiCluster;

  constructor(
    private readonly site: Site<RunaiCluster>,
    private readonly project: Project,
  ) {
    this.cluster = site.cluster;
    this.sweeps = new Turns(site);
  }

  describe(job: Submission): string {
    const dialect = this.cluster.runai.dialect ?? { generation: 1 };
    if (!this.site.hasApi) this.refuseWhatNeedsTheApi(job);
    if (job.spec.sweep && !keepsFiles(this.cluster)) {
      throw usageError(
        `${this.cluster.name} has no workspace, on which the pods of a runai workload share out a sweep's tasks.`,
        'Set workspace for it, or route = "api".',
      );
    }
    if (chosenKeys(job).length && !secretFlagOf(dialect, job.spec)) {
      throw usageError(
        `${this.cluster.name}: this runai has neither --env-secret nor --secret-volume for ${kindOf(job.spec)} jobs, so they cannot get variables from a Secret${job.spec.sweep ? ', as a sweep must' : ''}.`,
        `Update runai, or give [clusters.${this.cluster.name}] type = "runai", its project and route = "api".`,
      );
    }
    const stored = job.spec.secretsFrom?.map((secret) => ({ variable: 'EACH_KEY', secret, key: 'EACH_KEY' })) ?? [];
    const words = submitArgv(this.cluster, dialect, job, this.bootOf(job, dialect, ['...'], stored)).map(quote);
    return `${quote(this.cluster.runai.command)} ${words.map((word) => (word.startsWith('-') && word !== '-c' ? `\\\n  ${word}` : word)).join(' ')}\n`;
  }

  async checkReferences(job: Submission, signal?: AbortSignal): Promise<void> {
    if (!this.site.hasApi) return;
    const [refusal] = await Promise.all([
      sidecarRefusal(this.site, plainTemplate(this.cluster, job.spec.pod), signal),
      checkReferences(this.site, job, signal),
    ]);
    if (refusal) throw refusal;
  }

  async create(job: Submission, secrets: Secrets, { signal }: Watcher): Promise<void> {
    const dialect = await this.project.dialect(signal);
    const contents = secretContents(this.cluster, this.site.surroundings, job, secrets);
    const parts = packVariables(job.spec.sweep ? [...contents, turnFiles(job)] : contents);
    const boot = this.bootOf(job, dialect, parts, await this.storedKeys(job, signal));
    const argv = submitArgv(this.cluster, dialect, job, boot);
    const onStart = (pid: number): void => writeAtomically(this.senderFile(job), String(pid));
    try {
      const texts = parts.map((part, index): [string, string] => [partName(index), part]);
      if (boot.loader) texts.push([LOADER, boot.loader]);
      const data = Object.fromEntries(texts.map(([key, text]) => [key, Buffer.from(text).toString('base64')]));
      if (this.usesSecret(job, dialect)) await createSecrets(this.site.namespace, undefined, job.id, [data], signal);
      if (job.spec.sweep) await this.sweeps.createLists(job, signal);
      await this.project.command.run(argv, { signal, patienceMs: SUBMIT_PATIENCE_MS, onStart });
      if (job.owner) await markAccepted(this.site.namespace, job);
    } catch (error) {
      if (isKind(error, 'unreachable', 'interrupted')) throw new Unconfirmed(error.message);
      if (isTroubleOf(error, 'exists', nativeNameOf(job))) {
        if ((await this.holderOfName(job, signal)) === 'itself') return;
        throw new NameInUse(this.cluster.name, nativeNameOf(job));
      }
      if (error instanceof RunaiError && error.kind === 'cluster') throw new UnclearRefusal(error.message, error.hint);
      throw error;
    } finally {
      removeIfAny(this.senderFile(job));
    }
  }

  isUnderWay(job: Submission): boolean {
    const pid = Number(readTextIfAny(this.senderFile(job)));
    return pid > 0 && isProcessAlive(pid) && Date.now() - Date.parse(job.submittedAt) < 3_600_000;
  }

  async list(jobs: Known[], signal?: AbortSignal): Promise<KubeJob[]> {
    const listed = new Map((await this.project.list(0, signal)).map((each) => [each.name, each]));
    const chosen = jobs.filter(({ spec }) => spec.nativeName && listed.has(spec.nativeName));
    const withPods = new Set((await this.podsOf(chosen, signal)).filter(isStaying).map(idOf));
    const displaced = new Set<Known>();
    for (const job of chosen) if (!withPods.has(job.id) && !(await this.hasItsName(job, signal))) displaced.add(job);
    // After the list, as a workload is deleted once all that is left of it has been taken back.
    const shards = jobs.filter(({ spec, shard }) => spec.sweep?.only || shard);
    const positions = await Promise.all(shards.map((each) => this.sweeps.certainPositions(each, signal)));
    return jobs.flatMap((known) => {
      const taken = positions[shards.indexOf(known)];
      const { id, spec, placement, cancelRequested, submittedAt } = known;
      const isNew = placement && !cancelRequested && Date.now() - Date.parse(submittedAt) < LIST_LAG_MS;
      const found = listed.get(nativeNameOf(known)) ?? (isNew ? { phase: 'not listed yet' } : undefined);
      const shown = found && !displaced.has(known) ? asJob({ ...found, name: id }) : undefined;
      const job = shown ?? (taken ? asJob({ name: id, phase: 'completed' }) : undefined);
      if (!job) return [];
      const annotations = taken ? { [`${TAKEN_ANNOTATION}all`]: taken } : undefined;
      return { ...job, metadata: { ...job.metadata, annotations }, hidesOutcome: hiddenCauses(spec) !== '' };
    });
  }

  async exists(job: Submission): Promise<boolean> {
    return (await this.isNameInUse(job)) && this.hasItsName(job);
  }

  async isNameInUse(job: Submission, signal?: AbortSignal): Promise<boolean> {
    return (await this.project.list(0, signal)).some(({ name }) => name === nativeNameOf(job));
  }

  giveUp(job: Submission): Promise<void> {
    return this.delete(job);
  }

  async delete(job: Submission): Promise<void> {
    if (!(await this.hasItsName(job))) return;
    await this.project.command
      .run((await this.project.verbs()).delete(nativeNameOf(job), kindOf(job.spec)))
      .catch(async (error) => {
        if (isTroubleOf(error, 'missing', nativeNameOf(job))) return;
        if (!isTrouble(error, 'missing') || (await this.exists(job))) throw error;
      });
  }

  /** A job's Secret has no owner here, so an old one is no orphan: only its record removes it. */
  async deleteCompanions({ id }: Submission): Promise<void> {
    if (this.site.hasApi) await deleteSecrets(this.site.namespace, id);
  }

  /** A name that the user chose may have passed to another workload. Without a sign, it is taken for a waiting job's own. */
  private async hasItsName(job: Known, signal?: AbortSignal): Promise<boolean> {
    const holder = await this.holderOfName(job, signal);
    return holder ? holder === 'itself' : Boolean(job.placement && job.status && !isFinal(job.status.state));
  }

  /** runai's lists have no labels, so this goes by the workload's description, and by the labels of pods. */
  private async holderOfName(job: Submission, signal?: AbortSignal): Promise<'itself' | 'another' | undefined> {
    const { nativeName } = job.spec;
    if (!nativeName) return 'itself';
    // Before and after, as a pod that is described may go or come meanwhile.
    const before = await this.podsOf([job], signal);
    const description = await this.project.describe(nativeName, signal);
    if (description.includes(job.id)) return 'itself';
    const after = await this.podsOf([job], signal);
    if (after.some(isStaying)) return 'itself';
    const described = podNameIn(description, nativeName);
    // One of its own that is on its way out may be preempted, or be left from a workload that was deleted.
    return described && ![...before, ...after].some(({ metadata }) => metadata.name === described)
      ? 'another'
      : undefined;
  }

  private async podsOf(jobs: Submission[], signal: AbortSignal | undefined): Promise<Pod[]> {
    return this.site.hasApi ? this.site.namespace.listOfJobs<Pod>('pods', jobs, signal) : [];
  }

  private bootOf(
    job: Submission,
    dialect: RunaiDialect,
    parts: string[],
    stored: Boot['fromSecrets'],
  ): Boot & { loader?: string } {
    const own = this.usesSecret(job, dialect) ? secretName(job.id, 0) : undefined;
    const plain = bootFrom(parts, own);
    const boot = { ...plain, fromSecrets: [...stored, ...chosenKeys(job), ...plain.fromSecrets] };
    return own && secretFlagOf(dialect, job.spec) === 'secret-volume'
      ? withMountedSecrets(boot, own, Boolean(job.spec.pod?.entrypoint))
      : boot;
  }

  /** Where it can be avoided, the job's files are not put in the workload, which the whole project can read. */
  private usesSecret(job: Submission, dialect: RunaiDialect): boolean {
    return this.site.hasApi && (secretFlagOf(dialect, job.spec) !== undefined || job.spec.secretNames.length > 0);
  }

  private async storedKeys({ spec }: Submission, signal: AbortSignal | undefined): Promise<Boot['fromSecrets']> {
    const read = async (secret: string): Promise<Boot['fromSecrets']> => {
      const found = await this.site.namespace.get<{ data?: object }>('secrets', secret, signal);
      const keys = Object.keys(found.data ?? {}).filter(
        (key) => /^[A-Za-z_]\w*$/.test(key) && !Object.hasOwn(spec.env, key),
      );
      return keys.map((key) => ({ variable: key, secret, key }));
    };
    return (await Promise.all((spec.secretsFrom ?? []).map(read))).flat();
  }

  private refuseWhatNeedsTheApi({ spec }: Submission): void {
    const needs = [
      spec.sweep && 'a sweep',
      (spec.secretNames.length > 0 || spec.secretsFrom) && 'secrets and env files',
      spec.nativeName && 'a native name',
      nodeCount(spec) > 1 && 'several nodes',
      spec.retries && 'retries',
      this.cluster.workspace && 'a workspace',
    ].find(Boolean);
    if (needs) throw needsKubeconfig(this.cluster, needs);
  }

  private senderFile({ id }: Submission): string {
    return join(this.site.surroundings.home, 'locks', `runai-submit-${id}`);
  }
}

function isStaying({ metadata }: Pod): boolean {
  return !metadata.deletionTimestamp;
}

function chosenKeys(job: Submission): Boot['fromSecrets'] {
  const named = Object.entries(job.spec.pod?.secretEnv ?? {}).map(([key, secret]) => ({ variable: key, secret, key }));
  return job.spec.sweep ? [...named, ...turnVariables(job)] : named;
}

export function needsKubeconfig({ name }: RunaiCluster, what: string): SortieError {
  return usageError(
    `${name} is reached through runai alone, and it takes the Kubernetes API to use ${what}.`,
    "Set kubeconfig for it (`runai kubeconfig set` adds your login to the cluster's), or do without.",
  );
}
