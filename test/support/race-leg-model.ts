import { currentRound, decide, offerAsHome, openLeg } from '../../src/engine/race/protocol.ts';
import { applyToRace } from '../../src/model/apply-race.ts';
import { isInLeg, newEntry } from '../../src/model/race.ts';
import { seeded } from './race-model.ts';

const ATTEMPTS = 4;

/** A model of one run of a job that moves, as `runner.sh`, `attempts.sh` and `pod.sh` behave. Each `step` is atomic. */
class Run {
  phase = 'queued';
  pods = 1;
  gate: string | undefined;
  /** The number in its file `started`. */
  started = 0;
  /** By the number of attempts made: who may make the next. */
  readonly claims = new Map();
  hasExpired = false;
  isKnownOver = false;

  /** `saved` is its checkpoint: how many steps the job has made. */
  constructor(id, kind, round, after, saved) {
    Object.assign(this, { id, kind, round, after, saved });
  }

  step(model) {
    const { random, hasFaults, flaws } = model;
    const isAtGate = this.phase === 'waiting' && !this.gate;
    if (this.phase === 'over') this.isKnownOver = true;
    else if (isAtGate && hasFaults && this.kind === 'pod' && this.after && random() < 0.15) this.evict();
    else if (this.phase === 'queued') this.phase = this.round ? 'claiming' : 'waiting';
    else if (this.phase === 'claiming') this.pass(model.claim(this.round, this.id) === this.id);
    else if (this.phase === 'waiting') {
      if (model.race.winner === this.id) this.gate ??= 'open';
      if (random() < (hasFaults ? 0.2 : 0.01)) this.gate ??= 'expired';
      if (this.gate) this.pass(this.gate === 'open');
    } else if (this.phase === 'going') model.begin(this);
    else if (this.phase === 'running' || this.phase === 'stopping') {
      // A pod that is terminating still saves.
      this.saved = ++model.steps;
      if (this.phase === 'running') this.phase = 'stopping';
      else if (random() < 0.5) this.endAttempt();
    } else if (this.phase === 'requeued' && random() < (hasFaults ? model.eagerness : 0.02))
      this.phase = flaws.runnerSkipsClaim || this.claim(this.started, this.id) === this.id ? 'going' : 'over';
  }

  claim(after, owner) {
    if (!this.claims.has(after)) this.claims.set(after, owner);
    return this.claims.get(after);
  }

  get hasMoved() {
    return [...this.claims.values()].some((owner) => owner !== this.id);
  }

  get instance() {
    return this.kind === 'pod' ? `pod-${this.pods}` : 'folder';
  }

  look() {
    const { phase, instance } = this;
    if (this.hasExpired) return { at: 'expired', instance, hasNeverRun: true };
    if (this.kind === 'pod') return { at: /queued|over/.test(phase) ? 'away' : 'waiting', instance };
    return { at: this.started ? 'passed' : phase === 'queued' || this.round ? 'away' : 'waiting', instance };
  }

  lookAsHolder({ after }) {
    const hasPassed = this.claims.get(after) === this.id || this.started > after;
    return { at: this.hasMoved ? 'expired' : hasPassed ? 'passed' : 'away', instance: '' };
  }

  open(instance) {
    if (instance !== this.instance || this.look().at !== 'waiting') return this.look();
    this.gate ??= 'open';
    return { at: this.gate === 'expired' ? 'expired' : this.started ? 'passed' : 'waiting', instance };
  }

  private pass(mayRun) {
    Object.assign(this, { phase: mayRun ? 'going' : 'over', hasExpired: !mayRun });
  }

  private evict() {
    Object.assign(this, { phase: 'queued', pods: this.pods + 1 });
  }

  private endAttempt() {
    this.phase = this.started < ATTEMPTS ? 'requeued' : 'over';
    if (this.phase === 'requeued') this.pods++;
  }
}

/** The real protocol and the real changes of a race's record, run by several clients over modelled runs. */
export class LegModel {
  readonly facts = new Map();
  readonly runs: Run[] = [];
  readonly faults: string[] = [];
  /** The run of each attempt. */
  readonly attempts: Run[] = [];
  steps = 0;
  hasFaults = true;
  private readonly claims = new Map();
  private readonly paused = [];
  private readonly sleepers = [];

  constructor(seed, flaws = {}) {
    this.random = seeded(seed);
    this.flaws = flaws;
    this.eagerness = this.random() < 0.5 ? 0.03 : 0.4;
    const lanes = [0, 1, 2].map(() => ({ kind: this.random() < 0.5 ? 'disk' : 'pod' }));
    this.race = { moves: true, lanes, entries: lanes.map((_, lane) => newEntry('job', lane, lane, '')) };
  }

  claim(round, owner) {
    if (!this.claims.has(round)) this.claims.set(round, owner);
    return this.claims.get(round);
  }

  begin(run) {
    run.started = (run.started || run.after) + 1;
    if (this.runs.some(({ phase }) => phase === 'running' || phase === 'stopping')) this.faults.push('overlap');
    if (run.started !== this.attempts.length + 1) this.faults.push('miscount');
    if (run.saved !== this.steps) this.faults.push('lost steps');
    run.phase = 'running';
    this.attempts.push(run);
  }

  async run() {
    for (let clients = 0; clients < 3; clients++) this.client();
    const last = () => this.attempts[ATTEMPTS - 1];
    const isDone = () => last()?.phase === 'over' && this.race.winner === last().id;
    for (let steps = 0; steps < 30_000 && !isDone() && !this.faults.length; steps++) {
      this.hasFaults = steps < 1500;
      if (this.random() < 0.15) this.pick(this.runs.filter(({ isKnownOver }) => !isKnownOver))?.step(this);
      else {
        const [next] = this.paused.splice(Math.floor(this.random() * this.paused.length), 1);
        const luck = this.hasFaults ? this.random() : 1;
        // A client dies, and a later command takes over; or it sleeps for a while; or its link is cut.
        if (luck < 0.01) this.client();
        else if (luck < 0.02) this.sleepers.push(next) && this.client();
        else next?.(luck < 0.04);
        if (this.random() < 0.01) this.sleepers.shift()?.(false);
        for (let turns = 0; turns < 12; turns++) await null;
      }
    }
    if (!this.faults.length && !isDone()) this.faults.push('never ended');
    // Whatever is still queued gets its turn, with no client left.
    this.hasFaults = true;
    this.eagerness = 1;
    for (let steps = 0; steps < 5; steps++) for (const run of this.runs) run.step(this);
    return this.faults;
  }

  private pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  private runOf(id) {
    return this.runs.find((run) => run.id === id);
  }

  private pause() {
    return new Promise((resolve, reject) => this.paused.push((fails) => (fails ? reject(new CutLink()) : resolve())));
  }

  /** The request may be lost, or its reply. */
  private async call(effect) {
    await this.pause();
    const result = effect();
    await this.pause();
    return result;
  }

  private record(event) {
    return this.call(() => {
      const round = this.flaws.forgetsWhichLeg && event.winner ? this.race.leg?.round : event.round;
      this.race = applyToRace('job', this.race, { ...event, round }, '');
      const { winner } = this.race;
      if (winner && this.runOf(winner).hasMoved) this.faults.push('a run that was left stands for the job');
    });
  }

  private courseOf({ leg }) {
    return {
      firstRound: leg?.round ?? 1,
      read: (fact) => this.call(() => this.facts.get(fact)),
      once: (fact, value) =>
        this.call(() => {
          if (!this.facts.has(fact)) this.facts.set(fact, value);
          return this.facts.get(fact);
        }),
      claim: (home, round, candidate) =>
        this.call(() => {
          if (home !== leg?.holder) return this.claim(round, candidate);
          return this.flaws.clientSkipsClaim ? candidate : this.runOf(home).claim(leg.after, candidate);
        }),
      look: (id) => {
        const run = this.runOf(id);
        const isOver = run.isKnownOver;
        return this.call(() => ({ ...(id === leg?.holder ? run.lookAsHolder(leg) : run.look()), isOver }));
      },
      open: (id, instance) => this.call(() => this.runOf(id).open(instance)),
    };
  }

  private async client() {
    for (let seen = new Map(), round: number | undefined; ; ) {
      try {
        const race = await this.call(() => this.race);
        const course = this.courseOf(race);
        if (race.leg?.round !== round) [seen, round] = [new Map(), race.leg?.round];
        if (race.winner) await this.raceAgain(course, this.runOf(race.winner));
        else await this.weigh(course, race, seen);
      } catch (error) {
        if (!(error instanceof CutLink)) throw error;
      }
    }
  }

  private async raceAgain(course, run) {
    if (run.hasExpired) return this.record({ type: 'forfeited', id: run.id, round: (await currentRound(course)) + 1 });
    const { flaws } = this;
    const isWaiting = () => run.phase === 'requeued' || (flaws.terminatingCounts && run.phase === 'stopping');
    const earlier = flaws.asksSchedulerFirst && (await this.call(isWaiting));
    // A slow disk gives the next attempt time to start.
    for (let waits = 0; earlier && waits < 20; waits++) await this.pause();
    const isDue = () => run.started > 0 && run.started < ATTEMPTS && !run.claims.has(run.started);
    const leg = await openLeg(course, run.id, {
      lastAttempt: () => this.call(() => (isDue() ? run.started : undefined)),
      isWaiting: async () => earlier || this.call(isWaiting),
    });
    if (leg) await this.record({ type: 'leg-opened', leg, gone: [] });
  }

  private async weigh(course, race, seen) {
    const entry = this.pick(race.entries.filter((each) => isInLeg(race, each)));
    const run = this.runOf(entry.id);
    if (!run) await this.enter(course, race, entry);
    else {
      seen.set(run.id, await course.look(run.id));
      if (seen.get(run.id).at === 'expired') await this.record({ type: 'entered-again', id: run.id });
    }
    const winner = await decide(course, new Map(seen));
    if (winner) await this.record({ type: 'weighed', winner, round: race.leg?.round });
  }

  private async enter(course, { leg, lanes }, { id, lane, after = 0 }) {
    const { kind } = lanes[lane];
    const saved = leg ? await this.call(() => this.runOf(leg.holder).saved) : 0;
    const round = kind === 'disk' ? await offerAsHome(course, id) : undefined;
    // As under the sender's lock, the first to add the record sends it.
    await this.call(() => this.runOf(id) || this.runs.push(new Run(id, kind, round, after, saved)));
  }
}

class CutLink extends Error {}
