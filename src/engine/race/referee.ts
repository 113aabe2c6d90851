import { messageOf, SortieError } from '../../errors.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Secrets } from '../../model/spec.ts';
import { isFinal } from '../../model/status.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { readTextIfAny } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { recoverProvisions } from '../background/fingerprint.ts';
import { type Summons, summonKeeper } from '../background/summon.ts';
import { type Context, clusterKey, groupByCluster } from '../context.ts';
import { handOver } from '../hand-over.ts';
import { keeperLock, senderLock } from '../locks.ts';
import { refresh } from '../refresh.ts';
import { sendCancels, withdraw } from '../withdraw.ts';
import { concludeWithoutWinner } from './conclude.ts';
import { claimName, RealCourse } from './course.ts';
import { enter } from './enter.ts';
import {
  type Contestant,
  enterAgain,
  fieldOf,
  isDecided,
  isLive,
  isUnsent,
  latestOf,
  pinned,
  type RaceRecord,
  updateEntry,
  updateRace,
} from './field.ts';
import { Lookout } from './lookout.ts';
import { currentRound, decide } from './protocol.ts';
import { Tasks } from './tasks.ts';

const TICK_MS = 250;
/** How long a decision may keep failing before the user is told. */
const PATIENCE_MS = 3000;
/** So that a lane whose gates keep expiring does not take GPUs for ever. */
const MOST_ENTRIES_IN_A_LANE = 4;
/** How long an entrant that is out of reach is tried, once the race is decided or cancelled. After that, later commands go on. */
const LINGER_MS = 600_000;

/** Sees one race through. All that it knows is in the ledger or can be looked at again, so it may die at any moment. */
export class Referee {
  private readonly context: Context;
  private readonly course: RealCourse;
  private readonly tasks = new Tasks();
  private readonly lookout: Lookout;
  /** By lane. Only the referee that the submission started has them. */
  private secrets: Secrets[] | undefined;
  private readonly callersProject: string;
  /** The lanes that this process cannot enter, as it lacks what the race was submitted with. */
  private readonly lacking = new Set<number>();
  private isOfNoUse = false;
  private record: RaceRecord;
  /** The sightings that the last finished attempt at a decision went by. */
  private weighed: string | undefined;
  private weighedAt = 0;
  private failingSince: number | undefined;
  private hasCaughtUp = false;
  private openedInstance: string | undefined;

  constructor(context: Context, record: RaceRecord, { secrets, callersProject }: Summons) {
    this.context = context;
    this.record = record;
    this.secrets = secrets?.splice(0);
    this.callersProject = callersProject;
    this.course = new RealCourse(context, record);
    this.lookout = new Lookout(context, this.course, this.tasks);
  }

  async run(): Promise<void> {
    const { ledger } = this.context;
    for (
      let lingersUntil: number | undefined;
      performance.now() < (lingersUntil ?? Infinity);
      await this.tasks.pause(TICK_MS)
    ) {
      const record = ledger.related(this.record, this.record) as RaceRecord | undefined;
      if (!record || record.race.isSettled || this.isOfNoUse) return;
      this.record = record;
      const field = fieldOf(ledger, record);
      this.poll(field);
      if (isDecided(record) || record.cancelRequested) this.secrets = undefined;
      const isNeeded = isDecided(record)
        ? await this.finish(field)
        : await this.race(field).then(() => !record.cancelRequested);
      lingersUntil = isNeeded ? undefined : (lingersUntil ?? performance.now() + LINGER_MS);
    }
  }

  private poll(field: Contestant[]): void {
    const { winner, isKeptOpen } = this.record.race;
    const polled = field.filter((each) => isLive(each) && !(each.entry.id === winner && isKeptOpen));
    for (const { cluster, records } of groupByCluster(polled.flatMap(({ record }) => record ?? []))) {
      const query = () => refresh(this.context, records, 'interval');
      this.tasks.ensure(`poll ${clusterKey(cluster)}`, query, TICK_MS);
    }
  }

  private async race(field: Contestant[]): Promise<void> {
    const { context, record, lookout, tasks } = this;
    // As with any job, a submission that was cut off before a cluster took it is not taken up again.
    const mayEnter =
      !record.cancelRequested && (this.secrets !== undefined || field.some(({ record }) => record?.placement));
    const claim = claimName(record.id, await currentRound(this.course));
    for (const contestant of field) {
      const { entry, record: own } = contestant;
      if (own) lookout.follow(own);
      await this.takeNote(contestant, claim);
      if (entry.isSpent || entry.withdrawnBecause || record.cancelRequested) this.withdraw(contestant);
    }
    const sightings = JSON.stringify([claim, ...lookout.seen]);
    if (sightings !== this.weighed || performance.now() - this.weighedAt > 2 * TICK_MS)
      tasks.ensure('decide', () => this.decide(sightings));
    const isUpToDate = this.weighed === sightings && !record.race.blockedBecause;
    if (
      !this.hasCaughtUp &&
      isUpToDate &&
      field.every(({ record }) => !record?.placement || lookout.hasTried(record.id))
    ) {
      this.hasCaughtUp = true;
      await updateRace(context.ledger, record, () => ({ caughtUpBy: readTextIfAny(keeperLock(context, record)) }));
    }

    // The home may have run the job already, or be out of reach, and then an entrant would only hold GPUs at its gate.
    const home = field.find(({ record }) => record?.entrant?.claim === claim)?.record;
    const isHomeInSight = !home?.placement || lookout.seen.get(home.id)?.at === 'away';
    const unsent = mayEnter ? field.filter(isUnsent) : [];
    const again = mayEnter ? latestOf(field).filter((each) => mayEnterAgain(each, field)) : [];
    const sendable = unsent.filter(({ entry }) => !this.lacking.has(entry.lane));
    for (const contestant of isHomeInSight || this.secrets ? sendable : [])
      tasks.ensure(`enter ${contestant.entry.id}`, () => this.enter(pinned(contestant, field)), TICK_MS);
    if (!isUpToDate) return;
    for (const { entry } of isHomeInSight ? again : []) await enterAgain(context.ledger, record, entry);

    const isOut = ({ record: own, entry }: Contestant): boolean =>
      (Boolean(record.cancelRequested) || !tasks.isRunning(`enter ${entry.id}`)) &&
      (!own || Boolean(lookout.seen.get(entry.id)?.isOver));
    const mayComeBack = ({ entry }: Contestant): boolean => !entry.isSpent && this.isSpent(entry.id, field, claim);
    // While the submission goes on, it may still log in and enter a lane again.
    const isAtAnEnd =
      !sendable.length &&
      !again.length &&
      field.every(isOut) &&
      !field.some(mayComeBack) &&
      !isLocked(senderLock(context, record));
    // A later command may have what the unsent entrants need.
    if (isAtAnEnd && unsent.length) this.isOfNoUse = true;
    else if (isAtAnEnd) await concludeWithoutWinner(context, record);
  }

  private async enter(contestant: Contestant): Promise<void> {
    const { context, record, callersProject } = this;
    const { entry, lane } = contestant;
    const secrets = this.secrets?.[entry.lane];
    const provisions = secrets
      ? { context, secrets }
      : await recoverProvisions(context, record, lane, { callersProject, lane: entry.lane }).catch((error) => {
          if (!(error instanceof SortieError)) throw error;
          return { needs: error.message };
        });
    const needs = 'needs' in provisions ? provisions.needs : undefined;
    if (needs !== entry.needs) await updateEntry(context.ledger, record, entry.id, () => ({ needs }));
    if ('needs' in provisions) this.lacking.add(entry.lane);
    else await enter(provisions, record, contestant);
  }

  private async decide(sightings: string): Promise<void> {
    const { ledger } = this.context;
    const seen = [...this.lookout.seen].filter(([, { at }]) => !(this.record.cancelRequested && at === 'waiting'));
    try {
      const winner = await decide(this.course, new Map(seen));
      this.failingSince = undefined;
      if (winner || this.record.race.blockedBecause)
        await updateRace(ledger, this.record, () => ({ blockedBecause: undefined, ...(winner && { winner }) }));
      if (!winner) [this.weighed, this.weighedAt] = [sightings, performance.now()];
    } catch (error) {
      // A pod that ends at once takes the exec with it, and is soon seen to have passed.
      this.failingSince ??= performance.now();
      if (error instanceof SortieError && performance.now() - this.failingSince > PATIENCE_MS)
        await updateRace(ledger, this.record, () => ({ blockedBecause: messageOf(error) }));
      throw error;
    }
  }

  /** Records what others should know of an entrant. */
  private async takeNote({ entry }: Contestant, claim: string): Promise<void> {
    const { ledger } = this.context;
    const gate = this.lookout.seen.get(entry.id)?.at ?? entry.gate;
    const isSpent = entry.isSpent || this.isSpent(entry.id, fieldOf(ledger, this.record), claim) || undefined;
    if (gate === entry.gate && isSpent === entry.isSpent) return;
    await updateEntry(ledger, this.record, entry.id, () => ({ gate, isSpent }));
    this.tasks.wake();
  }

  private isSpent(id: string, field: Contestant[], claim: string): boolean {
    const { entry, record } = field.find((each) => each.entry.id === id) as Contestant;
    if (!record) return false;
    if (this.lookout.seen.get(id)?.at === 'expired') return true;
    if (!isFinal(record.status.state)) return record.entrant?.claim !== undefined && record.entrant.claim !== claim;
    if (record.placement || entry.refusal || isLocked(senderLock(this.context, entry))) return false;
    // The sender writes a refusal before it lets go of its lock, which may be after `field` was read.
    const { race } = this.context.ledger.reread(this.record) as RaceRecord;
    return !race.entries.find((each) => each.id === id)?.refusal;
  }

  /** One that is still on its way has its claim taken, so that it cannot run when it arrives. */
  private withdraw({ entry, record }: Contestant): void {
    if (!record || isFinal(record.status.state) || record.cancelSent) return;
    const { context } = this;
    const cancel = async (): Promise<void> => {
      const marked = await context.ledger.update(record, () => ({ cancelRequested: true }));
      const backend = await context.backend(record.cluster);
      const placed = marked.placement ? marked : await withdraw(context, backend, marked);
      if (!placed.cancelSent) await sendCancels(context, backend, [placed]);
    };
    this.tasks.ensure(`withdraw ${entry.id}`, cancel, record.placement ? 0 : TICK_MS);
  }

  /** Gives whether the winner needs this process, and can be reached. */
  private async finish(field: Contestant[]): Promise<boolean> {
    const { context, tasks } = this;
    const { race } = this.record;
    const winner = field.find(({ entry }) => entry.id === race.winner)?.record;
    const losers = field.filter(({ entry }) => entry.id !== race.winner);
    for (const loser of losers) {
      const { entry, record } = loser;
      this.lookout.drop(entry.id);
      this.withdraw(loser);
      if (record && !isLive(loser) && !record.removed) tasks.ensure(`discard ${entry.id}`, () => this.discard(record));
    }
    if (this.record.cancelRequested) for (const contestant of field) this.withdraw(contestant);
    const needsUs = winner && !(race.isLaunched && (race.isKeptOpen || isFinal(winner.status.state)));
    if (needsUs) this.attend(winner);
    else if (winner) this.lookout.drop(winner.id);
    const isGone = ({ entry, record }: Contestant): boolean =>
      (!record || Boolean(record.removed)) && !isLocked(senderLock(context, entry));
    const isCancelOwed = this.record.cancelRequested && winner && !isFinal(winner.status.state) && !winner.cancelSent;
    if (!needsUs && !isCancelOwed && losers.every(isGone))
      await context.ledger.update(this.record, ({ race = this.record.race }) => ({
        race: { ...race, isSettled: true },
        fingerprint: undefined,
      }));
    return Boolean(needsUs) && !winner?.staleBecause;
  }

  private attend(winner: JobRecord): void {
    const { context, tasks } = this;
    const open = async (instance: string): Promise<void> => {
      if ((await this.course.open(winner.id, instance)).at !== 'waiting') this.openedInstance = instance;
    };
    const launch = async (): Promise<void> => {
      const backend = await context.backend(winner.cluster);
      const isKeptOpen = await backend.gates.keepOpen(winner);
      // The decision needed only the first rank of one attempt.
      const { at, instance, isOver } = await this.course.look(winner.id);
      if (!isOver && (at === 'waiting' || (at === 'passed' && nodeCount(winner.spec) > 1))) await open(instance);
      await handOver(context, backend, winner);
      if (!keepsFiles(winner.cluster))
        summonKeeper(context, await context.ledger.update(winner, () => ({ fetchesInBackground: true })));
      await updateRace(context.ledger, this.record, () => ({ isLaunched: true, isKeptOpen }));
    };
    if (!this.record.race.isLaunched) {
      tasks.ensure('launch', launch, TICK_MS);
      return;
    }
    this.lookout.follow(winner);
    const gate = this.lookout.seen.get(winner.id);
    if (gate?.at === 'waiting' && gate.instance !== this.openedInstance)
      tasks.ensure('open again', () => open(gate.instance), TICK_MS);
  }

  private async discard(loser: JobRecord): Promise<void> {
    await (await this.context.backend(loser.cluster)).gates.discard(loser);
    await this.context.ledger.update(loser, () => ({ removed: true }));
  }
}

function mayEnterAgain({ entry }: Contestant, field: Contestant[]): boolean {
  return (
    Boolean(entry.isSpent) && field.filter((each) => each.entry.lane === entry.lane).length < MOST_ENTRIES_IN_A_LANE
  );
}
