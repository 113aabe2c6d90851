import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SortieError } from '../../errors.ts';
import { type JobRecord, lanesOf } from '../../model/record.ts';
import { Context } from '../context.ts';
import { type Provisions, recoverProvisions } from '../keeper/fingerprint.ts';
import type { Briefing } from '../keeper/socket.ts';
import type { Memory } from './action.ts';

/** A job that a reconciler has taken, with the environment of the command that handed it over. */
export class KeptJob {
  readonly context: Context;
  readonly memory: Memory;
  /** Fires when the reconciler leaves the job. */
  readonly left = new AbortController();
  /** Has the reconciler look at the job again. */
  readonly onNews: () => void;
  record: JobRecord;
  private readonly callersProject: string;
  private readonly provisions: Map<number, Provisions>;

  constructor(keeper: Context, record: JobRecord, briefing: Briefing, log: (text: string) => void, onNews: () => void) {
    this.onNews = onNews;
    const { project, spec } = record;
    const { env, secrets } = briefing;
    // KUBECONFIG and PATH may have relative entries, which must not lead into another project.
    const cwd = [secrets ? briefing.cwd : join(project, spec.subfolder), project, '/'].find(existsSync);
    const detached =
      record.kind === 'race' ? record.race.isDetached : record.kind === 'spread' ? record.spread.isDetached : undefined;
    const own = { env: { ...env, SORTIE_HOME: keeper.places.home }, cwd, detached, signal: this.left.signal };
    this.context = new Context({ ...own, onNote: log, log, runtime: keeper.runtime });
    this.record = record;
    this.callersProject = briefing.project;
    this.provisions = new Map(secrets?.map((each, lane) => [lane, { context: this.context, secrets: each }]));
    this.memory = {
      isOriginal: secrets !== undefined,
      provided: new Map(secrets?.map((_, lane) => [lane, true])),
      failedFetches: 0,
      seen: new Map(),
      outOfSight: new Set(),
    };
  }

  /** What the job, or this lane of it, is sent with. If that is lacking, `memory.provided` says why. */
  async provide(lane = 0): Promise<Provisions | undefined> {
    const { context, record, callersProject, memory } = this;
    if (memory.provided.has(lane)) return this.provisions.get(lane);
    // The rest of a sweep finds its secrets in the sweep's folder.
    const own = record.kind === 'held' ? record : { ...record, spec: { ...record.spec, secretNames: [] } };
    const target = lanesOf(record)[lane];
    const found = await recoverProvisions(context, record, target ?? own, { callersProject, lane }).catch((error) => {
      if (!target || !(error instanceof SortieError)) throw error;
      return { needs: error.message };
    });
    if ('secrets' in found) this.provisions.set(lane, found);
    memory.provided.set(lane, 'secrets' in found || found.needs);
    return this.provisions.get(lane);
  }
}
