import type { Duplex } from 'node:stream';
import { SortieError } from '../../errors.ts';
import type { Capacity } from '../../model/capacity.ts';
import type { SlurmCluster } from '../../model/cluster.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { shortHash } from '../../model/id.ts';
import type { LoadPlan } from '../../model/load-plan.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Placement, Run, Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import { firstUnsent } from '../../model/tasks.ts';
import { lazy } from '../../text/lazy.ts';
import { expandingWord, quote } from '../../text/shell-words.ts';
import { type Attachment, withoutNotice } from '../../transport/attach.ts';
import { ask, type Section, sectionNamed } from '../../transport/shell.ts';
import { type Finding, type Observation, type Plan, type Surroundings, Unconfirmed } from '../backend.ts';
import { FolderBackend } from '../folder/backend.ts';
import { describeDisk, diskFindings, scratchRoot } from '../folder/disk.ts';
import { sharedDiskGates } from '../folder/gates.ts';
import { withSecretsRemoval } from '../folder/left-secrets.ts';
import type { Report } from '../folder/reports.ts';
import { SUBMIT_PATIENCE_MS, sendJob } from '../folder/send.ts';
import { type SchedulerView, verdict, WITHDRAWN } from '../folder/verdict.ts';
import type { Gates } from '../gates.ts';
import type { LoadDriver } from '../load/driver.ts';
import { lookalikeWarnings, parseGpuTypes, parseSbatchAnswer, type SbatchAnswer } from './answers.ts';
import {
  arrayLimitHint,
  arrayLines,
  isCutIntoArrays,
  joinArrays,
  recordedArrays,
  siteOfArrays,
  whyUnsent,
} from './arrays.ts';
import { cancelScript } from './cancel.ts';
import { convertImage, holdImage } from './container.ts';
import { slurmFindings } from './findings.ts';
import { EXIT_NOTICE, enterScript, portOpener } from './inside.ts';
import { readCapacity } from './insight/capacity.ts';
import { readDiagnosis } from './insight/diagnosis.ts';
import { capacityScript, diagnosisScript } from './insight/scripts.ts';
import { findLoginNode, type LoginNode } from './login-node.ts';
import { type Findings, readObservations } from './observe.ts';
import { type Owed, OwedAttempts } from './owed-attempts.ts';
import { planSbatch } from './plan.ts';
import { mayRequeue } from './requeue.ts';
import { resubmitScript } from './resubmit.ts';
import { loggedOutcome } from './scheduler-log.ts';
import * as scripts from './scripts.ts';
import { isWarnedByTerm } from './signals.ts';

export class SlurmBackend extends FolderBackend {
  private readonly cluster: SlurmCluster;
  private readonly loginNode: () => Promise<LoginNode>;

  constructor(cluster: SlurmCluster, surroundings: Surroundings) {
    const loginNode = lazy(() => findLoginNode(cluster, surroundings));
    super({
      cluster: cluster.name,
      template: cluster.root,
      access: cluster.rootAccess,
      loginSetup: cluster.loginSetup,
      identity: shortHash(cluster.ssh, cluster.sshConfig, cluster.root),
      home: surroundings.home,
      lagSeconds: cluster.diskLagSeconds,
      shell: async () => (await loginNode()).shell,
    });
    this.cluster = cluster;
    this.loginNode = loginNode;
  }

  override get gates(): Gates {
    return sharedDiskGates(this.root);
  }

  plan(job: Submission): Plan {
    const { words, files, launcher, dependency, header } = planSbatch(this.cluster, job);
    const dir = expandingWord(`${this.cluster.root}/jobs/${job.id}`);
    const directives =
      job.spec.command.kind === 'script' ? `# The head of the file that sbatch reads\n${header}\n` : '';
    const text = `# On ${this.cluster.name}\ndir=${dir}\n${isCutIntoArrays(job.spec) ? arrayLines(job, dependency) : ''}sbatch ${words.join(' \\\n  ')}\n\n${directives}# $dir/command.sh, which the runner starts${launcher && ` through: ${launcher}`}\n${files['command.sh']}`;
    const dropsMemory = job.spec.memoryBytes && this.cluster.memoryFlag === 'none';
    return { text, notes: dropsMemory ? [`${this.cluster.name} sets a job's memory itself.`] : [] };
  }

  async objections(job: Submission, signal?: AbortSignal, cluster = this.cluster): Promise<string[]> {
    const reply = await this.ask(
      scripts.rehearseScript(this.root, planSbatch(cluster, job), cluster.submitDir),
      signal,
    );
    const refusal = sectionNamed(reply, 'refused') && sectionNamed(reply, 'messages')?.text.trim();
    if (refusal === undefined) return [];
    if (/Unable to contact|timed out/i.test(refusal)) throw new SortieError('cluster', `${cluster.name}: ${refusal}`);
    const { respelled } = await this.checkGpuType(cluster, job, refusal);
    return respelled ? this.objections(job, signal, respelled) : [refusal || 'sbatch --test-only failed.'];
  }

  async connect(signal?: AbortSignal): Promise<void> {
    await (await this.loginNode()).master?.ensure(signal);
  }

  async openAhead(signal: AbortSignal): Promise<void> {
    await (await this.loginNode()).shell.openAhead?.(signal);
  }

  async disconnect(): Promise<boolean> {
    return (await this.loginNode()).master?.close() ?? false;
  }

  async submit(job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement> {
    await convertImage(this.cluster, this.root, job, watcher);
    return this.submitAs(this.cluster, job, secrets, watcher);
  }

  hold(job: Submission, watcher: Watcher): Promise<void> {
    return holdImage(this.cluster, this.root, job, watcher);
  }

  async sendRest(sweep: Run, signal?: AbortSignal, cluster = this.cluster): Promise<Placement> {
    const script = scripts.sendRestScript(this.root, planSbatch(cluster, sweep), sweep, cluster.submitDir);
    const reply = await ask(await this.root.shell(), { script, signal, patienceMs: SUBMIT_PATIENCE_MS });
    const unsentBecause = whyUnsent(reply);
    const { respelled } = await this.checkGpuType(cluster, sweep, unsentBecause ?? '');
    if (respelled) return this.sendRest(sweep, signal, respelled);
    const placement = sweep.placement as Placement;
    return { ...placement, arrays: joinArrays(recordedArrays(reply, sweep.id), placement.arrays), unsentBecause };
  }

  async passesEnvironment(): Promise<boolean> {
    return !(await this.loginNode()).master;
  }

  dependableIds(earlier: Run): string[] | undefined {
    const { cluster, placement, task } = earlier;
    const isHere = cluster.type === 'slurm' && cluster.name === this.cluster.name && cluster.ssh === this.cluster.ssh;
    if (!isHere || !placement || placement.site || firstUnsent(earlier) !== undefined) return undefined;
    return task === undefined && placement.arrays
      ? placement.arrays.map(({ nativeId }) => nativeId)
      : [placement.nativeId];
  }

  async observe(jobs: Run[], signal?: AbortSignal): Promise<Observation[]> {
    const attempts = new OwedAttempts();
    const look = async (): Promise<Findings> =>
      readObservations(jobs, await this.ask(scripts.observeScript(this.root, jobs), signal), (job, report, view) =>
        attempts.amend(job, report, view, this.judge(job, report, view)),
      );
    const first = await look();
    const hasSent = await attempts.submit((owed) => this.resubmit(owed, signal));
    const { observations, twins, strays } = hasSent ? await look() : first;
    if (twins.length) await this.ask(scripts.cancelTwinsScript(this.root, twins), signal);
    if (strays.length) await this.ask(cancelScript(this.root, strays), signal);
    return withSecretsRemoval(this.root, jobs, observations, signal);
  }

  async cancel(jobs: Run[]): Promise<void> {
    await this.ask(cancelScript(this.root, jobs));
  }

  async enter(job: Run, rank: number, command: string[], attachment: Attachment): Promise<number> {
    const script = enterScript(this.cluster, this.root, job, rank, command, Boolean(attachment.terminal));
    return (await this.root.shell()).attach(script, withoutNotice(attachment, EXIT_NOTICE));
  }

  async portOpener(job: Run, rank: number): Promise<(port: number) => Promise<Duplex>> {
    return portOpener(this.root, await this.loginNode(), job, rank);
  }

  async loadDriver(plan: LoadPlan): Promise<LoadDriver | undefined> {
    if (plan.workload.kind !== 'sleeper') return undefined;
    return new (await import('./load/driver.ts')).SlurmLoad(this.cluster, this.root, plan, plan.workload.seconds);
  }

  async check(signal?: AbortSignal): Promise<Finding[]> {
    const slurm = await this.ask(scripts.checkScript(this.root), signal);
    return [...slurmFindings(slurm), ...diskFindings(await describeDisk(this.root, signal), true)];
  }

  async diagnose(job: Run, signal?: AbortSignal): Promise<Diagnosis> {
    if (job.status.state === 'starting') return { outlook: 'yes', facts: [], advice: [] };
    return readDiagnosis(this.cluster, job, await this.ask(diagnosisScript(this.root, job), signal));
  }

  async capacity(signal?: AbortSignal): Promise<Capacity> {
    return readCapacity(await this.ask(capacityScript(this.root), signal));
  }

  async suggestSettings(signal?: AbortSignal): Promise<Record<string, string>> {
    const root = scratchRoot(await describeDisk(this.root, signal));
    return root ? { root } : {};
  }

  protected override listQueue(jobs: Run[]): string {
    const sites = new Set(jobs.map(({ placement }) => (placement?.site ? quote(`--clusters=${placement.site}`) : '')));
    const queries = [...sites].map((site) => `query squeue ${site} --me --all --noheader -o '%A|%F|%Z|%o'`);
    return scripts.FIND_SLURM + queries.join(' && ');
  }

  protected judge(job: Run, report: Report, view: SchedulerView): Status {
    const said = loggedOutcome(report.schedulerLog);
    const logged = said === 'cancelled' && isWarnedByTerm(job.spec) ? undefined : said;
    return verdict({
      job,
      report,
      view,
      logged,
      mayRequeue: mayRequeue(job.spec),
      lagSeconds: this.lagSeconds,
      now: Date.now(),
    });
  }

  private async submitAs(
    cluster: SlurmCluster,
    job: Submission,
    secrets: Secrets,
    watcher: Watcher,
  ): Promise<Placement> {
    const plan = planSbatch(cluster, job);
    const before = scripts.FIND_SLURM + scripts.NEED_LOGIN + scripts.CHECK_ROOT + (plan.container?.locate ?? '');
    const after = isCutIntoArrays(job.spec)
      ? scripts.submitArraysScript(plan, job, cluster.submitDir)
      : scripts.submitScript(plan, cluster.submitDir);
    const { root, reply } = await sendJob(this.root, { job, secrets, files: plan.files, before, after }, watcher);

    const owner = sectionNamed(reply, 'owner')?.words[0];
    if (owner === WITHDRAWN) throw new SortieError('rejected', `${job.id} was withdrawn while it was being sent.`);
    if (owner) return { nativeId: owner, root };
    const answer = parseSbatchAnswer(reply);
    const arrays = recordedArrays(reply, job.id);
    if (sectionNamed(reply, 'busy') && !arrays.length)
      throw new Unconfirmed(`${cluster.name}: sbatch has not answered yet.`);
    if (arrays[0]) {
      if (answer.kind === 'accepted') for (const note of answer.messages) watcher.onNote?.(note);
      return { nativeId: arrays[0].nativeId, root, site: siteOfArrays(reply), arrays, unsentBecause: whyUnsent(reply) };
    }
    if (answer.kind === 'accepted') {
      const warnings = lookalikeWarnings(sectionNamed(reply, 'variables')?.words ?? []);
      for (const note of [...warnings, ...answer.messages]) watcher.onNote?.(note);
      return { nativeId: answer.nativeId, root, site: answer.site };
    }
    if (answer.kind === 'unclear') throw new Unconfirmed(`${cluster.name}: ${answer.message}`);

    const { types, respelled } = await this.checkGpuType(cluster, job, answer.message);
    if (respelled) return this.submitAs(respelled, job, secrets, watcher);
    const limits =
      /Invalid job array/.test(answer.message) &&
      (await this.ask(scripts.arrayLimitsScript(this.root)).catch(() => []));
    const hint = limits
      ? arrayLimitHint(job.spec, sectionNamed(limits, 'config')?.text ?? '')
      : types.length
        ? `Its GPU types are: ${types.join(', ')}.`
        : /partition|node configuration/i.test(answer.message)
          ? `\`sortie check ${cluster.name}\` lists its queues and GPUs.`
          : undefined;
    throw new SortieError('rejected', `${cluster.name} refused the job:\n${answer.message}`, hint);
  }

  private async resubmit(owed: Owed, signal?: AbortSignal, cluster = this.cluster): Promise<SbatchAnswer> {
    const shell = await this.root.shell();
    const script = resubmitScript(cluster, this.root, owed, shell.isRemote);
    const answer = parseSbatchAnswer(await ask(shell, { script, signal, patienceMs: SUBMIT_PATIENCE_MS }));
    const { respelled } = await this.checkGpuType(cluster, owed.job, answer.kind === 'refused' ? answer.message : '');
    return respelled ? this.resubmit(owed, signal, respelled) : answer;
  }

  /** sortie reads GPU types in any case, and Slurm only in the site's own. `respelled` is the cluster with that. */
  private async checkGpuType(
    cluster: SlurmCluster,
    { spec }: Submission,
    refusal: string,
  ): Promise<{ types: string[]; respelled?: SlurmCluster }> {
    const type = spec.gpus?.type;
    if (!type || !/gres|generic resource|node configuration/i.test(refusal)) return { types: [] };
    const reply = await this.ask(scripts.gpuTypesScript(this.root)).catch(() => []);
    const types = parseGpuTypes(sectionNamed(reply, 'gres')?.text ?? '');
    const spelling = types.find((known) => known !== type && known.toLowerCase() === type);
    if (!spelling || Object.hasOwn(cluster.gpuTypes, type)) return { types };
    return { types, respelled: { ...cluster, gpuTypes: { [type]: spelling } } };
  }

  private async ask(script: string, signal?: AbortSignal): Promise<Section[]> {
    return ask(await this.root.shell(), { script, signal });
  }
}
