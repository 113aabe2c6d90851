import { SortieError } from '../../errors.ts';
import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import { isSweep, sweepIdOf } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { quote, quoteAll } from '../../text/shell-words.ts';
import { compact, type Section, sectionNamed } from '../../transport/shell.ts';
import type { Observation } from '../backend.ts';
import { withSecretsRemoval } from '../folder/left-secrets.ts';
import { parseReports, type Report, reportScript } from '../folder/reports.ts';
import { askRoot, rootScript, rootWord } from '../folder/root.ts';
import { judgeTasks, markCancelled } from '../folder/sweeps.ts';
import { rootOutage, verdict, WITHDRAWN } from '../folder/verdict.ts';
import { type Machine, nameOf } from './machine.ts';
import functions from './processes.sh?raw';
import { waitingStatus } from './queue.ts';
import { afterRestart } from './restart.ts';

export const PROCESS_FUNCTIONS = compact(functions);

export async function observe(machine: Machine, jobs: Run[], signal?: AbortSignal): Promise<Observation[]> {
  const { root } = machine;
  const looks = jobs.map((job) => {
    const tasks = isSweep(job) ? '[ "$state" != gone ] || live_runners "$job".*\n' : '';
    return `${findProcess(machine, job)}turn=; read -r turn 2>/dev/null <"$job/turn"\nmark process "$state" "$host" $turn\n${tasks}`;
  });
  const start = rootScript(root, jobs.find(({ placement }) => !placement?.root) ?? jobs[0], {});
  // Processes first: a runner that has gone by now has also written its exit record.
  const script = [start, machine.beforeQuery, PROCESS_FUNCTIONS, ...looks, reportScript(root, jobs)].join('');
  const reply = await askRoot(root, script, signal);
  const reports = parseReports(reply);
  const processes = reply.filter(({ name }) => name === 'process');

  const observeOne = async (run: Run, index: number): Promise<Observation> => {
    const report = reports.get(run.id) as Report;
    const job = { ...run, cancelRequested: run.cancelRequested || report.isCancelled };
    const { words, text: liveTasks } = processes[index] as Section;
    const [state, host, ...turn] = words;
    const kind = state === 'active' ? 'active' : state === 'gone' || state === 'restarted' ? 'gone' : 'unknown';
    const outage = rootOutage(job, report, { kind });
    if (outage) return { status: job.status, staleBecause: outage, isOver: true };
    if (report.claim === WITHDRAWN || !(job.placement || report.claim)) return { status: job.status, absent: true };
    const judgeOne = (one: Run, own: Report): Status => {
      const isUnstarted = one.task === undefined ? turn.length > 0 && !own.started : !own.claim && !one.cancelRequested;
      if (kind === 'active' && isUnstarted) return waitingStatus(machine, job, turn);
      const status = judge(one, own, liveTasks.includes(`${one.id} `) ? 'active' : kind);
      return state === 'restarted' ? afterRestart(nameOf(machine), one, status) : status;
    };
    const placement = { nativeId: String(report.claim), root: sectionNamed(reply, 'root')?.text, site: machine.site };
    return {
      ...(isSweep(job) ? await judgeTasks(job, reports, judgeOne) : { status: judgeOne(job, report) }),
      ...(!job.placement && { placement }),
      staleBecause: state === 'elsewhere' ? elsewhere(job, host) : undefined,
    };
  };
  return withSecretsRemoval(root, jobs, await Promise.all(jobs.map(observeOne)), signal);
}

export async function cancel(machine: Machine, jobs: Run[]): Promise<void> {
  for (const job of jobs) {
    const own = `${rootWord(job)}/jobs/${quote(job.id)}`;
    const script = [
      rootScript(machine.root, job, {}) + compact(claim) + PROCESS_FUNCTIONS + findProcess(machine, job),
      '[ "$state" != elsewhere ] || { mark elsewhere "$host"; exit; }\n',
      // A runner loses a signal that comes between two attempts, so the mark goes first. On a full disk the signal must do.
      markCancelled(job, '"$root"'),
      // The runner passes it on to the command's whole process group.
      job.spec.sweep
        ? `marked=$?\nlive_runners ${own} ${own}.* | while read -r _ pid; do kill -TERM "$pid"; done\nexit "$marked"`
        : '[ "$state" != active ] || kill -TERM "$pid"\ntrue',
    ].join('');
    const host = sectionNamed(await askRoot(machine.root, script), 'elsewhere')?.words[0];
    if (host) throw new SortieError('unreachable', elsewhere(job, host), 'Cancel it there.');
  }
}

export function judge(job: Run, report: Report, kind: 'active' | 'gone' | 'unknown'): Status {
  // With no scheduler to add anything, an exit record is the whole story.
  const view = { kind: report.exit ? 'gone' : kind } as const;
  const logged = report.exit?.cause === 'signal' ? 'cancelled' : undefined;
  return verdict({ job, report, view, logged, mayRequeue: false, lagSeconds: 0, now: Date.now() });
}

function findProcess({ isLocal }: Machine, job: Run): string {
  const known = quoteAll([job.placement?.nativeId ?? '', (isLocal && job.placement?.site) || '']);
  return `job=${rootWord(job)}/jobs/${sweepIdOf(job.id)}\nfind_process "$job" ${known}\n`;
}

function elsewhere({ id }: Run, host: string | undefined): string {
  return `${id} runs on another machine, ${host}.`;
}
