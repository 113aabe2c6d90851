import { join } from 'node:path';
import type { RunaiCluster, RunaiDialect } from '../../job/cluster.ts';
import { isKind, type SortieError, usageError } from '../../job/errors.ts';
import type { Watcher } from '../../job/progress.ts';
import { rankCount } from '../../job/ranks.ts';
import type { Submission } from '../../job/record.ts';
import { quote } from '../../job/shell-words.ts';
import type { Secrets } from '../../job/spec.ts';
import { kindOf } from '../../job/workload-kind.ts';
import { readTextIfAny, removeIfAny, writeAtomically } from '../../system/files.ts';
import { isProcessAlive } from '../../system/processes.ts';
import { isTrouble, isTroubleOf, RunaiError } from '../../transport/runai/command.ts';
import { UnclearRefusal, Unconfirmed } from '../backend.ts';
import { causesToHide, secretContents, secretName } from '../kubernetes/bundle.ts';
import { checkReferences } from '../kubernetes/create.ts';
import type { Launcher } from '../kubernetes/launcher.ts';
import type { Namespace } from '../kubernetes/namespace.ts';
import type { KubeJob } from '../kubernetes/objects.ts';
import { createSecrets, deleteSecrets } from '../kubernetes/secrets.ts';
import { type Boot, submitArgv } from './argv.ts';
import { bootFrom, packVariables, partName } from './boot.ts';
import { asJob } from './listing.ts';
import type { Project } from './project.ts';

/** v2 waits a minute for its workload to appear. */
const SUBMIT_PATIENCE_MS = 120_000;
/** How long the control plane's list may lack a workload that it has accepted. */
const LIST_LAG_MS = 60_000;

/** Route `cli`: native workloads, to which the site's policies apply. `open` is left out where there is no kubeconfig. */
export class CliLauncher implements Launcher {
  private readonly cluster: RunaiCluster;
  private readonly project: Project;
  private readonly open: (() => Namespace) | undefined;
  private readonly home: string;

  constructor(cluster: RunaiCluster, project: Project, open: (() => Namespace) | undefined, home: string) {
    this.cluster = cluster;
    this.project = project;
    this.open = open;
    this.home = home;
  }

  describe(job: Submission): string {
    const dialect = this.cluster.runai.dialect ?? { generation: 1 };
    if (!this.open) this.refuseWhatNeedsTheApi(job);
    const boot = bootFrom(['...'], this.usesSecret(job, dialect) ? secretName(job.id, 0) : undefined);
    const stored = job.spec.secretsFrom?.map((secret) => ({ variable: 'EACH_KEY', secret, key: 'EACH_KEY' })) ?? [];
    const words = submitArgv(this.cluster, dialect, job, {
      ...boot,
      fromSecrets: [...stored, ...boot.fromSecrets],
    }).map(quote);
    return `${quote(this.cluster.runai.command)} ${words.map((word) => (word.startsWith('-') && word !== '-c' ? `\\\n  ${word}` : word)).join(' ')}\n`;
  }

  async checkReferences(job: Submission, signal?: AbortSignal): Promise<void> {
    if (this.open)
      await checkReferences(this.cluster, this.open(), { ...job, spec: { ...job.spec, gpus: undefined } }, signal);
  }

  async create(job: Submission, secrets: Secrets, { signal }: Watcher): Promise<void> {
    const dialect = await this.project.dialect(signal);
    const parts = packVariables(secretContents(this.cluster, this.home, job, secrets));
    const inSecret = this.usesSecret(job, dialect);
    const boot = bootFrom(parts, inSecret ? secretName(job.id, 0) : undefined);
    const argv = submitArgv(this.cluster, dialect, job, {
      ...boot,
      fromSecrets: [...(await this.storedKeys(job, signal)), ...boot.fromSecrets],
    });
    const onStart = (pid: number): void => writeAtomically(this.senderFile(job), String(pid));
    try {
      const data = Object.fromEntries(
        parts.map((part, index) => [partName(index), Buffer.from(part).toString('base64')]),
      );
      if (this.open && inSecret) await createSecrets(this.open(), this.home, job.id, [data], signal);
      await this.project.command.run(argv, { signal, patienceMs: SUBMIT_PATIENCE_MS, onStart });
    } catch (error) {
      if (isKind(error, 'unreachable', 'interrupted')) throw new Unconfirmed(error.message);
      if (isTroubleOf(error, 'exists', job.id)) return;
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

  async list(
    jobs: (Submission & { placement?: unknown; cancelRequested?: boolean })[],
    signal?: AbortSignal,
  ): Promise<KubeJob[]> {
    const listed = new Map((await this.project.list(0, signal)).map((each) => [each.name, each]));
    return jobs.flatMap(({ id, spec, placement, cancelRequested, submittedAt }) => {
      const isNew = placement && !cancelRequested && Date.now() - Date.parse(submittedAt) < LIST_LAG_MS;
      const found = listed.get(id) ?? (isNew ? { name: id, phase: 'not listed yet' } : undefined);
      const job = found && asJob(found);
      return job ? { ...job, hidesOutcome: causesToHide(this.cluster, spec) !== '' } : [];
    });
  }

  async admissionOf(): Promise<undefined> {
    return undefined;
  }

  async exists({ id }: Submission): Promise<boolean> {
    return (await this.project.list(0)).some(({ name }) => name === id);
  }

  giveUp(job: Submission): Promise<void> {
    return this.delete(job);
  }

  async delete(job: Submission): Promise<void> {
    await this.project.command
      .run((await this.project.verbs()).delete(job.id, kindOf(job.spec)))
      .catch(async (error) => {
        if (isTroubleOf(error, 'missing', job.id)) return;
        if (!isTrouble(error, 'missing') || (await this.exists(job))) throw error;
      });
  }

  async deleteCompanions({ id }: Submission): Promise<void> {
    if (this.open) await deleteSecrets(this.open(), id);
  }

  /** A job's Secret has no owner here, so an old one is no sign of a failed submission. Its record removes it. */
  async sweep(): Promise<void> {}

  /** Where it can be avoided, the job's files are not put in the workload, which the whole project can read. */
  private usesSecret({ spec }: Submission, dialect: RunaiDialect): boolean {
    const canRefer = dialect.generation === 1 || dialect.flags[kindOf(spec)].includes('env-secret');
    return this.open !== undefined && (canRefer || spec.secretNames.length > 0);
  }

  private async storedKeys({ spec }: Submission, signal: AbortSignal | undefined): Promise<Boot['fromSecrets']> {
    const namespace = this.open?.();
    const read = async (secret: string): Promise<Boot['fromSecrets']> => {
      const found = await namespace?.api.call<{ data?: object }>(namespace.path('secrets', secret), { signal });
      const keys = Object.keys(found?.data ?? {}).filter(
        (key) => /^[A-Za-z_]\w*$/.test(key) && !Object.hasOwn(spec.env, key),
      );
      return keys.map((key) => ({ variable: key, secret, key }));
    };
    return (await Promise.all((spec.secretsFrom ?? []).map(read))).flat();
  }

  private refuseWhatNeedsTheApi({ spec }: Submission): void {
    const needs = [
      (spec.secretNames.length > 0 || spec.secretsFrom) && 'secrets and env files',
      rankCount(spec) > 1 && 'several nodes',
      spec.retries && 'retries',
      this.cluster.workspace && 'a workspace',
    ].find(Boolean);
    if (needs) throw needsKubeconfig(this.cluster, needs);
  }

  private senderFile({ id }: Submission): string {
    return join(this.home, 'locks', `runai-submit-${id}`);
  }
}

export function needsKubeconfig({ name }: RunaiCluster, what: string): SortieError {
  return usageError(
    `${name} is reached through runai alone, and it takes the Kubernetes API to use ${what}.`,
    "Set kubeconfig for it (`runai kubeconfig set` adds your login to the cluster's), or do without.",
  );
}
