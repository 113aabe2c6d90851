import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Gates } from '../../backends/gates.ts';
import { isKind } from '../../errors.ts';
import { claimName, type Gate } from '../../model/race.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { readTextIfAny, writeOnce } from '../../system/files.ts';
import type { Context } from '../context.ts';
import { type EntrantState, entrantsOf } from './entrants.ts';
import { claimAtHolder, lookAtHolder } from './holder.ts';
import type { Course, Sighting } from './protocol.ts';

export function forgetFacts({ places }: Context, raceId: string): void {
  rmSync(join(places.home, 'races', raceId), { recursive: true, force: true });
}

/** The protocol's steps on the real ledger and clusters. */
export class RealCourse implements Course {
  constructor(
    private readonly context: Context,
    private readonly record: RaceRecord,
  ) {}

  get firstRound(): number {
    return this.record.race.leg?.round ?? 1;
  }

  async read(fact: string): Promise<string | undefined> {
    return readTextIfAny(this.pathOf(fact));
  }

  async once(fact: string, value: string): Promise<string> {
    return writeOnce(this.pathOf(fact), value);
  }

  async claim(home: string, round: number, candidate: string): Promise<string> {
    const { lane, record } = this.entrant(home);
    const { leg } = this.record.race;
    if (home === leg?.holder) return claimAtHolder(this.context, record as RunRecord, leg, candidate);
    if (record && showsSignsOfRunning(record)) return home;
    const { gates } = await this.context.backend(lane.cluster);
    try {
      return (await gates.claim?.(record, claimName(this.record.id, round), candidate, this.context.signal)) ?? home;
    } catch (error) {
      // Perhaps it was refused for its very disk. As it will never run, the ledger's facts are enough.
      const now = this.entrant(home).record;
      if (now?.removed && !now.placement && isKind(error, 'cluster', 'unreachable', 'login')) return candidate;
      if (!now?.placement || !isKind(error, 'cluster')) throw error;
      // The home could not take the claim either. This throws if the root has gone, and the claim with it.
      const { at, isOver } = await this.look(home);
      if (at === 'passed' || showsSignsOfRunning(this.entrant(home).record ?? now)) return home;
      if (isOver) return candidate;
      if (now.status.state === 'queued')
        await this.context.ledger.apply(this.record, {
          type: 'entrant-changed',
          id: home,
          withdrawnBecause: error.message,
        });
      throw error;
    }
  }

  async look(entrant: string): Promise<Sighting> {
    const { record } = this.entrant(entrant);
    const { leg } = this.record.race;
    if (entrant === leg?.holder) return lookAtHolder(this.context, record as RunRecord, leg);
    const isOver = record !== undefined && isFinal(record.status.state);
    const away: Gate = { at: 'away', instance: '' };
    const gate =
      record && !record.removed ? await (await this.gatesOf(record)).look(record, this.context.signal) : away;
    const hasRunAlone = gate.at === 'away' && record?.entrant?.claim && showsSignsOfRunning(record);
    // Such an entrant keeps its folder, and no pod waits at a gate once an earlier one has started there.
    const hasNeverRun = gate.at === 'expired' && record?.entrant?.moves;
    return { ...gate, ...(hasRunAlone && { at: 'passed' }), isOver, hasNeverRun };
  }

  async open(entrant: string, instance: string): Promise<Gate> {
    const { record } = this.entrant(entrant);
    if (!record || this.context.ledger.reread(this.record).cancelRequested) return this.look(entrant);
    return (await this.gatesOf(record)).open(record, instance, this.context.signal);
  }

  private async gatesOf({ cluster }: RunRecord): Promise<Gates> {
    return (await this.context.backend(cluster)).gates;
  }

  private entrant(id: string): EntrantState {
    const { ledger } = this.context;
    const among = (race: RaceRecord) => entrantsOf(ledger, race).find(({ entry }) => entry.id === id);
    // A later leg drops the entries of losers that are gone.
    return (among(ledger.reread(this.record)) ?? among(this.record)) as EntrantState;
  }

  private pathOf(fact: string): string {
    return join(this.context.places.home, 'races', this.record.id, fact);
  }
}

/** A scratch disk may have been purged since a home ran by itself, claim and all. */
function showsSignsOfRunning({ status: { state, reason } }: RunRecord): boolean {
  return state === 'succeeded' || state === 'lost' || reason === 'timeout' || reason === 'oom' || reason === 'exit';
}
