import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { isKind, SortieError, systemCode } from '../../errors.ts';
import { type Capacity, sumByType } from '../../model/capacity.ts';
import type { LocalCluster } from '../../model/cluster.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import { shortHash } from '../../model/id.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Placement, Run, Submission } from '../../model/run.ts';
import { slurmOnlyDirectives } from '../../model/script-directives.ts';
import type { Gpus, Secrets } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import { isSweep, sweepIdOf } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { readTextIfAny, writeAtomically } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { quoteAll } from '../../text/shell-words.ts';
import { connectTcp, localShell } from '../../transport/local.ts';
import { type Attachment, ask, compact, sectionNamed } from '../../transport/shell.ts';
import type { Finding, Observation, Plan, Surroundings } from '../backend.ts';
import { FolderBackend } from '../folder/backend.ts';
import { describeDisk, diskFindings } from '../folder/disk.ts';
import { withSecretsRemoval } from '../folder/left-secrets.ts';
import { parseReports, type Report, reportScript } from '../folder/reports.ts';
import { rootScript } from '../folder/root.ts';
import { sendJob } from '../folder/send.ts';
import { judgeTasks, markCancelled } from '../folder/sweeps.ts';
import { rootOutage, type SchedulerView, verdict, WITHDRAWN } from '../folder/verdict.ts';
import { filesOf } from './files.ts';
import { adviceOnGpus, chooseDevices, type Device, listDevices } from './gpus.ts';
import { poolCommand, slotsFor } from './pool.ts';
import { isRunnerAlive, startRunner } from './runner-process.ts';

/** This machine. There is no queue: a job's runner starts at once, and its pid is the native id. */
export class LocalBackend extends FolderBackend {
  override get supports() {
    return { ...super.supports, isThisMachine: true };
  }
  private readonly env: NodeJS.ProcessEnv;

  constructor(cluster: LocalCluster, { home, env }: Surroundings) {
    const shell = localShell(cluster.name, env);
    super({
      cluster: cluster.name,
      template: cluster.root,
      access: cluster.rootAccess,
      identity: shortHash(cluster.root),
      home,
      lagSeconds: 0,
      shell: async () => shell,
    });
    this.env = env;
  }

  plan(job: Submission): Plan {
    const { command } = job.spec;
    const ignored = slurmOnlyDirectives(command);
    const notes = ignored.length ? [`These directives mean nothing on this machine: ${ignored.join(' ')}`] : [];
    if (job.spec.image) notes.push(`On this machine the job runs without its image, ${job.spec.image}.`);
    return { text: `# command.sh, which the runner starts on this machine\n${filesOf(job)['command.sh']}`, notes };
  }

  async objections({ spec }: Submission): Promise<string[]> {
    try {
      if (spec.gpus) chooseDevices(await this.devices(), spec.gpus);
      return [];
    } catch (error) {
      if (!isKind(error, 'rejected')) throw error;
      return [error.message];
    }
  }

  async connect(): Promise<void> {}

  async passesEnvironment(): Promise<boolean> {
    return true;
  }

  async disconnect(): Promise<boolean> {
    return false;
  }

  async submit(job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement> {
    const { gpus } = job.spec;
    // Before the copy too, so that a machine without GPUs says so at once.
    if (gpus) chooseDevices(await this.devices(), gpus);
    const { root } = await sendJob(this.root, { job, secrets, files: filesOf(job) }, watcher);
    const dir = join(root, 'jobs', job.id);
    const nativeId = await (gpus
      ? this.startOnGpus(job, dir, gpus)
      : startRunner(dir, this.env, poolCommand(job.spec)));
    return { nativeId, root, site: hostname() };
  }

  async observe(jobs: Run[], signal?: AbortSignal): Promise<Observation[]> {
    // Processes first: a runner that has gone by now has also written its exit record.
    const views = await Promise.all(jobs.map(viewOf));
    const script = rootScript(this.root, jobs[0], {}) + reportScript(this.root, jobs);
    const reply = await ask(await this.root.shell(), { script, signal });
    const reports = parseReports(reply);
    const observe = async (job: Run, index: number): Promise<Observation> => {
      const report = reports.get(job.id) as Report;
      const view = views[index] as SchedulerView;
      const outage = rootOutage(job, report, view);
      if (outage) return { status: job.status, staleBecause: outage, isOver: true };
      const judgeTask = async (task: Run, own: Report): Promise<Status> =>
        this.judge(task, own, await viewOfTask(task, own, view));
      const isPlaced = report.claim !== WITHDRAWN && (job.placement || report.claim);
      if (!isPlaced) return { status: job.status, absent: true };
      const seen = isSweep(job) ? await judgeTasks(job, reports, judgeTask) : { status: this.judge(job, report, view) };
      if (job.placement) return { ...seen, staleBecause: view.kind === 'unknown' ? elsewhere(job) : undefined };
      return { ...seen, placement: { nativeId: String(report.claim), root: sectionNamed(reply, 'root')?.text } };
    };
    const observations = await Promise.all(jobs.map(observe));
    return withSecretsRemoval(this.root, jobs, observations, signal);
  }

  async cancel(jobs: Run[]): Promise<void> {
    for (const job of jobs) {
      const { kind } = await viewOf(job);
      if (job.placement && kind === 'unknown') throw new SortieError('unreachable', elsewhere(job), 'Cancel it there.');
      const script = `${rootScript(this.root, job, {})}${compact(claim)}${markCancelled(job, '"$root"')}`;
      // A runner loses a signal that comes between two attempts, so the mark goes first. On a full disk the signal must do.
      await ask(await this.root.shell(), { script: job.spec.sweep ? script : `${script}true` });
      const runners = job.spec.sweep
        ? await this.runnersOfTasks(job)
        : kind === 'active'
          ? [job.placement?.nativeId]
          : [];
      for (const pid of runners) {
        try {
          // The runner passes it on to the command's whole process group.
          process.kill(Number(pid), 'SIGTERM');
        } catch (error) {
          if (systemCode(error) !== 'ESRCH') throw error;
        }
      }
    }
  }

  async enter(job: Run, rank: number, command: string[], attachment: Attachment): Promise<number> {
    const dir = join(job.placement?.root ?? '', 'jobs', job.id);
    return (await this.root.shell()).attach(
      `exec sh ${quoteAll([join(dir, 'enter.sh'), dir, String(rank), ...command])}`,
      attachment,
    );
  }

  async portOpener(): Promise<(port: number) => Promise<Duplex>> {
    return (port) => connectTcp('localhost', port);
  }

  async check(signal?: AbortSignal): Promise<Finding[]> {
    const [disk, devices] = await Promise.all([describeDisk(this.root, signal), this.devices()]);
    const message = devices.map(({ name, busy }) => `${name}${busy ? ' (busy)' : ''}`).join(', ') || 'none';
    return [...diskFindings(disk, false), { subject: 'gpus', level: 'ok', message }];
  }

  async diagnose({ spec, status }: Run): Promise<Diagnosis> {
    if (status.state !== 'failed') return { outlook: 'yes', facts: ['This machine has no queue.'], advice: [] };
    return { outlook: 'no', facts: [], advice: spec.gpus ? [adviceOnGpus(await this.devices(), spec.gpus)] : [] };
  }

  async capacity(): Promise<Capacity> {
    const counts = (await this.devices()).map(({ name, busy }) => ({ type: name, free: busy ? 0 : 1, total: 1 }));
    return { gpus: sumByType(counts), queues: [], notes: [] };
  }

  protected judge(job: Run, report: Report, view: SchedulerView): Status {
    // With no scheduler to add anything, an exit record is the whole story.
    const known: SchedulerView = report.exit ? { kind: 'gone' } : view;
    const logged = report.exit?.cause === 'signal' ? 'cancelled' : undefined;
    return verdict({ job, report, view: known, logged, mayRequeue: false, lagSeconds: 0, now: Date.now() });
  }

  /** A job takes a while to touch its GPUs, so each one's holder is noted until its runner ends. */
  private startOnGpus({ id, spec }: Submission, dir: string, gpus: Gpus): Promise<string> {
    return withLock(join(this.root.home, 'locks', 'gpus'), async () => {
      const slots = slotsFor(await this.devices(), gpus, spec);
      const visible = slots.map((slot) => slot.map(({ index }) => index).join(','));
      const env = { ...this.env, CUDA_DEVICE_ORDER: 'PCI_BUS_ID', CUDA_VISIBLE_DEVICES: visible[0] };
      const pid = await startRunner(dir, env, poolCommand(spec, visible));
      for (const device of slots.flat()) writeAtomically(this.holderFile(device), `${pid} ${id}`);
      return pid;
    });
  }

  private async runnersOfTasks(job: Run): Promise<string[]> {
    const script = rootScript(this.root, job, {}) + reportScript(this.root, [job]);
    const pids: string[] = [];
    for (const [id, { claim, exit }] of parseReports(await ask(await this.root.shell(), { script })))
      if (id.includes('.') && claim && !exit && (await isRunnerAlive(claim, id))) pids.push(claim);
    return pids;
  }

  private async devices(): Promise<Device[]> {
    const devices = await listDevices(this.env);
    for (const device of devices) {
      const [pid, id] = readTextIfAny(this.holderFile(device))?.split(' ') ?? [];
      if (pid && id && (await isRunnerAlive(pid, id))) device.busy = true;
    }
    return devices;
  }

  private holderFile({ uuid }: Device): string {
    return join(this.root.home, 'gpus', uuid);
  }
}

/** `pool` was looked at before the files were read, so a task that has ended since still shows its record. */
async function viewOfTask(
  { id, cancelRequested }: Run,
  { claim }: Report,
  pool: SchedulerView,
): Promise<SchedulerView> {
  if (claim) return pool.kind === 'gone' && (await isRunnerAlive(claim, id)) ? { kind: 'active' } : pool;
  return pool.kind === 'active' && !cancelRequested
    ? { kind: 'queued', why: 'It waits for a free slot.', restarts: 0 }
    : pool;
}

async function viewOf({ id, placement }: Run): Promise<SchedulerView> {
  if (!placement) return { kind: 'unknown' };
  // First, as a laptop's host name changes with its network.
  if (await isRunnerAlive(placement.nativeId, sweepIdOf(id))) return { kind: 'active' };
  // With a home on a network disk, the ledger also lists the jobs of other machines.
  return { kind: (placement.site ?? hostname()) === hostname() ? 'gone' : 'unknown' };
}

function elsewhere({ id, placement }: Run): string {
  return `${id} runs on another machine, ${placement?.site}.`;
}
