import { existsSync } from 'node:fs';
import { usageError } from '../../errors.ts';
import { type Lane, publicId } from '../../model/race.ts';
import { type JobRecord, lanesOf, lanesOrSelf } from '../../model/record.ts';
import type { JobSpec } from '../../model/spec.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { packPath } from '../../snapshot/index.ts';
import type { Earlier } from '../admit/freeze.ts';
import type { Context } from '../context.ts';
import { currentTasks } from '../for-each.ts';
import { decidingStep, describe } from '../pipeline/describe.ts';
import { raceOf, winnerOr } from '../race/entrants.ts';

export type Verb = 'rerun' | 'resume';

/** The job that a new one is made from. */
export interface EarlierJob {
  id: string;
  /** For a race, its winner if it has one. */
  record: JobRecord;
  /** Its places, with the one where it ran first. */
  lanes: [Lane, ...Lane[]];
  /** Where the new job goes by default, if to several places. */
  on?: string[];
}

export async function findEarlier(context: Context, verb: Verb, word: string | undefined): Promise<EarlierJob> {
  const record = await currentTasks(context, findStep(context, verb, word));
  const id = publicId(record);
  const whole = raceOf(context.ledger, record) ?? context.find(sweepIdOf(id));
  const lanes = lanesOf(whole);
  const isPlaced = !lanes.length || record.entrant !== undefined || record.shard !== undefined;
  const { cluster, spec, snapshot, git, prepareDigests } = record;
  const own = { name: spec.origin?.site?.place ?? cluster.name, cluster, spec, snapshot, git, prepareDigests };
  // A race's winner, or one task, goes back to where it ran. A job that follows free GPUs keeps following them.
  const goesEverywhere = !isPlaced || (whole.kind === 'race' && spec.requeue !== undefined);
  return {
    id,
    record,
    lanes: isPlaced ? [own, ...lanes] : (lanes as EarlierJob['lanes']),
    on: goesEverywhere ? lanes.map(({ name }) => name) : undefined,
  };
}

/** A pipeline stands for the step that went wrong. */
function findStep(context: Context, verb: Verb, word: string | undefined): JobRecord {
  const found = context.findWhole(word);
  if (found.kind !== 'pipeline') return found;
  const { steps } = describe(context.ledger, found);
  const step = verb === 'resume' ? decidingStep(steps) : undefined;
  if (step) {
    context.note(
      `This resumes the step ${step.name}. Once it has succeeded, \`sortie run ${found.name}\` runs the rest. That starts ${step.name} afresh if its code or parameters have changed, or if only some of its tasks were resumed.`,
    );
    return context.find(step.job.id);
  }
  const ids = steps.map(({ job }) => job.id).join(', ');
  throw usageError(
    `${found.id} is a pipeline${verb === 'resume' ? ', and all of its steps have succeeded' : ''}.`,
    `Name one step (${ids}), or run all again: sortie run ${found.name} --fresh`,
  );
}

/** What the job ran in each place, as far as this machine still has it. */
export function frozenOf({ places }: Context, { id, record, lanes }: EarlierJob): Earlier {
  const isHere = ({ snapshot }: Lane): boolean =>
    (snapshot?.packs ?? []).every((pack) => existsSync(packPath(places.home, pack)));
  if (isHere(lanes[0])) return { ...lanes[0], lanes: lanes.filter(isHere) };
  throw usageError(
    record.isAdopted
      ? `${id} is adopted, and this machine does not have its snapshot.`
      : `gc has removed the snapshot of ${id}.`,
    'To send the folder as it is now, add --current-code.',
  );
}

/** A record from a cluster does not get to choose which secrets or ignored files leave this machine. */
export function withoutClaims(spec: JobSpec): JobSpec {
  return { ...spec, secretNames: [], secretSources: undefined, uploadIgnored: undefined };
}

export function requireNamedSecrets({ id, record }: EarlierJob, { secretNames, env }: JobSpec): void {
  const missing = record.spec.secretNames.filter((name) => !secretNames.includes(name) && !Object.hasOwn(env, name));
  if (!missing.length) return;
  throw usageError(
    `${id} is adopted, and running it again would send this machine's ${missing.join(', ')}.`,
    `If it may have them, add ${missing.map((name) => `--secret ${name}`).join(' ')}.`,
  );
}

/** Nor does it get to choose which other jobs' files are sent to its cluster. */
export function requireLocalSources(context: Context, { id, lanes }: EarlierJob, words: (string | undefined)[]): void {
  const clusters = lanes.map(({ cluster }) => cluster.name);
  for (const word of words.filter((each) => each !== undefined)) {
    const source = winnerOr(context.ledger, context.find(word));
    const places = lanesOrSelf(source);
    if (places.every(({ cluster }) => clusters.includes(cluster.name))) continue;
    throw usageError(
      `${id} is adopted, and running it again would send it the files of ${publicId(source)}, from another cluster.`,
      `If it may have them, submit it with sortie run, or name that job with --from.`,
    );
  }
}
