import { decide, offerAsHome } from '../../src/engine/race/protocol.ts';

export function seeded(seed) {
  let state = seed * 2_654_435_761 + 1;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** A model of one entrant's job, as `runner.sh`, `pod.sh` and `gate.sh` behave. Each call of `step` is atomic. */
class Entrant {
  phase = 'queued';
  attempt = 1;
  gate: string | undefined;
  hasRun = false;
  hasPassed = false;
  /** The ledger learns of an end only later. */
  isKnownOver = false;
  isSpent = false;

  constructor(id, kind, claim) {
    Object.assign(this, { id, kind, claim });
  }

  step(model) {
    const { random, hasFaults } = model;
    if (this.phase === 'over') this.isKnownOver = true;
    else if (hasFaults && random() < 0.04) this.phase = 'over';
    else if (hasFaults && this.kind === 'pod' && random() < 0.1) {
      Object.assign(this, { phase: 'queued', attempt: this.attempt + 1, gate: undefined, hasPassed: false });
    } else if (this.phase === 'queued') this.phase = this.claim ? 'claiming' : 'waiting';
    else if (this.phase === 'claiming') this.phase = model.claim(this.claim, this.id) === this.id ? 'going' : 'leaving';
    else if (this.phase === 'waiting') {
      if (hasFaults && random() < 0.3) this.gate ??= 'expired';
      if (this.gate) this.phase = this.gate === 'open' ? 'going' : 'leaving';
    } else if (this.phase === 'going') Object.assign(this, { phase: 'running', hasRun: true, hasPassed: true });
    else Object.assign(this, { phase: 'over', hasExpired: this.phase === 'leaving' });
  }

  get instance() {
    return this.kind === 'pod' ? `pod-${this.attempt}` : 'folder';
  }

  look() {
    const { phase, instance } = this;
    if (this.hasExpired) return { at: 'expired', instance };
    // A running pod does not show which side of its gate it is on, and one that was killed leaves no record.
    if (this.kind === 'pod') return { at: phase === 'queued' || phase === 'over' ? 'away' : 'waiting', instance };
    return { at: this.hasPassed ? 'passed' : phase === 'queued' || this.claim ? 'away' : 'waiting', instance };
  }

  open(instance, flaws) {
    if (instance !== this.instance || (this.kind === 'pod' && this.look().at !== 'waiting')) return this.look();
    this.gate ??= 'open';
    if (flaws.gateIsNotAtomic && !this.hasPassed) return { at: 'expired', instance };
    return { at: this.gate === 'expired' ? 'expired' : this.hasPassed ? 'passed' : 'waiting', instance };
  }
}

/** The real protocol, run by several clients over modelled entrants, in an order that the seed chooses. */
export class RaceModel {
  readonly facts = new Map();
  readonly claims = new Map();
  readonly entrants: Entrant[] = [];
  readonly winners = new Set();
  hasFaults = true;
  private readonly paused = [];
  private entered = 0;

  constructor(seed, flaws = {}) {
    this.random = seeded(seed);
    this.flaws = flaws;
    this.toEnter = Array.from({ length: 2 + Math.floor(this.random() * 3) }, () =>
      this.random() < 0.5 ? 'disk' : 'pod',
    );
  }

  claim(name, owner) {
    if (!this.claims.has(name)) this.claims.set(name, owner);
    return this.claims.get(name);
  }

  async run() {
    for (let clients = 0; clients < 3; clients++) this.client();
    for (let steps = 0; steps < 3000 && (this.hasFaults || !this.winners.size); steps++) {
      this.hasFaults = steps < 300;
      if (this.random() < 0.25) this.pick(this.entrants)?.step(this);
      else {
        const [next] = this.paused.splice(Math.floor(this.random() * this.paused.length), 1);
        const luck = this.hasFaults ? this.random() : 1;
        // A client dies, and a later command takes over; or its link is cut.
        if (luck < 0.03) this.client();
        else next?.(luck < 0.08);
        for (let turns = 0; turns < 12; turns++) await null;
      }
    }
    // Whatever is still queued gets its turn, with no client left.
    for (let steps = 0; steps < 5; steps++) for (const entrant of this.entrants) entrant.step(this);
    return { ran: this.entrants.filter(({ hasRun }) => hasRun).map(({ id }) => id), winners: [...this.winners] };
  }

  private pick(items) {
    return items[Math.floor(this.random() * items.length)];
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

  private readonly course = {
    firstRound: 1,
    read: (fact) => this.call(() => this.facts.get(fact)),
    once: (fact, value) =>
      this.call(() => {
        if (!this.facts.has(fact) || this.flaws.overwrites?.test(fact)) this.facts.set(fact, value);
        return this.facts.get(fact);
      }),
    claim: (_home, round, candidate) =>
      this.call(() => (this.flaws.skipsClaim ? candidate : this.claim(round, candidate))),
    look: (id) => {
      const entrant = this.entrants.find((each) => each.id === id);
      const isOver = entrant.isKnownOver;
      return this.call(() => ({ ...entrant.look(), isOver }));
    },
    open: (id, instance) => this.call(() => this.entrants.find((each) => each.id === id).open(instance, this.flaws)),
  };

  private async client() {
    for (const seen = new Map(); ; ) {
      try {
        await this.enterOne();
        const entrant = this.pick(this.entrants);
        if (entrant) seen.set(entrant.id, await this.course.look(entrant.id));
        const winner = await decide(this.course, new Map(seen));
        if (winner) this.winners.add(winner);
      } catch (error) {
        if (!(error instanceof CutLink)) throw error;
      }
    }
  }

  /** It enters again more eagerly than sortie does, even after a win, as safety must not depend on that. */
  private async enterOne() {
    const spent = this.entrants.find(({ isKnownOver, isSpent }) => isKnownOver && !isSpent);
    if (spent) spent.isSpent = true;
    const kind =
      spent?.kind ?? this.toEnter.pop() ?? (this.entrants.every(({ isSpent }) => isSpent) ? 'pod' : undefined);
    if (!kind) return;
    const id = `e${++this.entered}`;
    const round = kind === 'disk' ? await offerAsHome(this.course, id) : undefined;
    await this.call(() => this.entrants.push(new Entrant(id, kind, round)));
  }
}

class CutLink extends Error {}
