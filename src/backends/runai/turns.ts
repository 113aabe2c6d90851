import { isKind } from '../../errors.ts';
import type { Run, Submission } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { positionOf, positionsOf, tasksAt } from '../../model/sweep.ts';
import { tasksWhere } from '../../model/tasks.ts';
import podTurn from '../../runner/pod-turn.sh?raw';
import { assignments } from '../../text/shell-words.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import { ask, compact } from '../../transport/shell.ts';
import { skipSecretName } from '../kubernetes/bundle.ts';
import type { SweepControl } from '../kubernetes/launcher.ts';
import { parallelismOf } from '../kubernetes/manifest.ts';
import { ID_LABEL, isRunning, MANAGED_BY, type Metadata } from '../kubernetes/objects.ts';
import type { Site } from '../kubernetes/site.ts';
import { isVolumeUnused, sweepRoot } from '../kubernetes/sweeps/volume.ts';
import type { Boot } from './argv.ts';

/** A sweep on route `cli`. Run:ai's workloads have a parallelism and a number of runs but no indexes, so the pods take turns. */

/** How long a pod must have given no sign before another takes its task. NFS may show a folder as it was a minute ago. */
const LEASE_SECONDS = 90;
/** A container does not start if one of its variables has 128 KiB. */
const LONGEST_VARIABLE = 100_000;

/**
 * The keys of the Secret `ID-skip`, which list tasks by their positions. Pods get the first two as variables.
 * `taken` asks them to leave a task that has not started, and `certain` has those that never will.
 */
type Lists = Record<'skip' | 'taken' | 'certain', string>;

interface ListsSecret {
  metadata: Metadata;
  data?: Partial<Lists>;
}

export function turnFiles({ spec }: Submission): Record<string, string> {
  const text = assignments({ parallel: parallelismOf(spec), lease: LEASE_SECONDS }) + compact(podTurn);
  return { 'pod-turn.sh': Buffer.from(text).toString('base64') };
}

export function turnVariables({ id }: Submission): Boot['fromSecrets'] {
  return ['skip', 'taken'].map((key) => ({ variable: `SORTIE_${key.toUpperCase()}`, secret: skipSecretName(id), key }));
}

export class Turns implements SweepControl {
  constructor(private readonly site: Site) {}

  /** Ahead of the workload, whose pods cannot start without it. */
  async createLists({ id }: Submission, signal?: AbortSignal): Promise<void> {
    const metadata = { name: skipSecretName(id), labels: { ...MANAGED_BY, [ID_LABEL]: id } };
    const body = { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { skip: '-', taken: '-' } };
    await this.site.namespace.create('secrets', body, signal).catch(tolerate(409));
  }

  /** The positions of the tasks that have been taken back. */
  async certainPositions(sweep: Submission, signal?: AbortSignal): Promise<string> {
    return textOf(await this.readLists(sweep, signal).catch(tolerate(403)), 'certain');
  }

  async skip(sweep: Run, tasks: number[] | 'all'): Promise<boolean> {
    const { namespace } = this.site;
    const skip = tasks === 'all' ? tasks : positionsOf(sweep.spec, tasks);
    const fits = skip.length < LONGEST_VARIABLE;
    if (fits) await namespace.patch('secrets', skipSecretName(sweep.id), { stringData: { skip } }).catch(tolerate(404));
    // A pod that runs has its variables already, and may be yet to take a task.
    if (tasks !== 'all' && (!fits || (await namespace.podsOfAll([sweep])).some(isRunning))) {
      await this.markEach(sweep, tasks, 'mkdir -p "$position.off" || exit', undefined).catch((error) => {
        if (!fits || !isKind(error, 'cluster', 'unreachable')) throw error;
      });
    }
    return true;
  }

  async takeBack(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]> {
    // Once the Secret has gone, the marks may have too.
    const lists = await this.readLists(sweep, signal);
    if (!lists) return [];
    const known = new Set(tasksAt(sweep.spec, textOf(lists, 'certain')));
    const open = tasks.filter((task) => !known.has(task));
    if (!open.length) return [...known];
    const taken = (await this.areToldInTime(sweep, open, signal)) ? open : await this.settleFates(sweep, open, signal);
    if (taken.length) await this.addTo('certain', sweep, taken, signal);
    return [...known, ...taken];
  }

  async dequeue(sweep: Run, taken: Set<number>): Promise<void> {
    if (!tasksWhere(sweep, ({ state }, task) => !isFinal(state) && !taken.has(task)).length)
      await this.site.launcher.delete(sweep);
  }

  /** While the volume is not bound, a helper pod must not be its first user, and every pod is still to read the Secret. */
  private async areToldInTime(sweep: Run, tasks: number[], signal: AbortSignal | undefined): Promise<boolean> {
    const isUnused = (): Promise<boolean> => isVolumeUnused(this.site, sweep, signal);
    return (await isUnused()) && (await this.addTo('taken', sweep, tasks, signal)) && isUnused();
  }

  private async settleFates(sweep: Run, tasks: number[], signal: AbortSignal | undefined): Promise<number[]> {
    const step = `ln -sn taken-back "$position.fate" 2>/dev/null
[ "$(readlink "$position.fate")" != taken-back ] || [ -d "$position.off" ] || mark "$position"`;
    return tasksAt(sweep.spec, (await this.markEach(sweep, tasks, step, signal)).join(','));
  }

  /** Runs `step` among the marks of `pod-turn.sh`, with each task's `$position`. */
  private async markEach(
    sweep: Run,
    tasks: number[],
    step: string,
    signal: AbortSignal | undefined,
  ): Promise<string[]> {
    const { shell, locate } = await sweepRoot(this.site, sweep, signal);
    const script = `${locate}mkdir -p "$root/jobs/$id/turns" && cd "$root/jobs/$id/turns" || exit
for position in ${tasks.map((task) => positionOf(sweep.spec, task)).join(' ')}; do\n${step}\ndone`;
    return (await ask(shell, { script, signal })).map(({ name }) => name);
  }

  /** Gives whether the list has them now. */
  private async addTo(
    key: keyof Lists,
    sweep: Run,
    tasks: number[],
    signal: AbortSignal | undefined,
  ): Promise<boolean> {
    for (;;) {
      const lists = await this.readLists(sweep, signal);
      const text = positionsOf(sweep.spec, [...tasksAt(sweep.spec, textOf(lists, key)), ...tasks]);
      if (!lists || (key === 'taken' && text.length >= LONGEST_VARIABLE)) return false;
      const body = { metadata: { resourceVersion: lists.metadata.resourceVersion }, stringData: { [key]: text } };
      try {
        await this.site.namespace.patch('secrets', skipSecretName(sweep.id), body, signal);
        return true;
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
    }
  }

  private readLists({ id }: Submission, signal: AbortSignal | undefined): Promise<ListsSecret | undefined> {
    return this.site.namespace.get<ListsSecret>('secrets', skipSecretName(id), signal).catch(tolerate(404));
  }
}

function textOf(secret: ListsSecret | undefined, key: keyof Lists): string {
  return Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
}
