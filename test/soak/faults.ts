import { setTimeout as delay } from 'node:timers/promises';
import { testbed } from '../support/testbed.ts';
import { type Clients, within } from './clients.ts';
import { BOXES, type Grounds } from './grounds.ts';
import type { Fault } from './plan.ts';

/** On a real cluster the controllers lose their leases with the API server, and start afresh. Here they have none. */
const CONTROL_PLANE = ['kube-apiserver', 'kueue', 'kube-controller-manager', 'kube-scheduler'];

/** Breaks things, and mends each again whatever happens meanwhile. */
export class Faults {
  /** How many of each kind really took place. */
  readonly injected: Record<string, number> = {};
  private readonly grounds: Grounds;
  private readonly clients: Clients;
  private readonly over = new AbortController();
  /** Faults of one kind on one host take turns. All others may overlap. */
  private readonly turns = new Map<string, Promise<void>>();
  private readonly errors: Error[] = [];

  constructor(grounds: Grounds, clients: Clients) {
    this.grounds = grounds;
    this.clients = clients;
  }

  start(fault: Fault) {
    const key = `${fault.kind} ${fault.host}`;
    const turn = async () => {
      await this.pause(fault.afterMs);
      await this.inject(fault).catch((error) => this.errors.push(error));
    };
    this.turns.set(key, (this.turns.get(key) ?? Promise.resolve()).then(turn));
  }

  count(kind: string, times = 1) {
    this.injected[kind] = (this.injected[kind] ?? 0) + times;
  }

  /** Cuts short those that are under way, and waits until all is mended. */
  async end() {
    this.over.abort();
    await Promise.all(this.turns.values());
    if (this.errors.length) throw new AggregateError(this.errors.splice(0), 'A fault could not be made or mended.');
  }

  private async inject(fault: Fault) {
    if (fault.kind === 'keeper killed') return this.killKeepers();
    const { harm, mend } = this.stepsOf(fault);
    try {
      await harm();
      this.count(fault.kind);
      await this.pause(fault.lastsMs);
    } finally {
      await mend();
    }
  }

  private stepsOf({ kind, host, dropsConnection }: Fault) {
    if (kind === 'link cut') {
      const harm = async () => {
        await testbed('cut', host);
        // Otherwise TCP rides out a brief cut, and no reply is lost.
        if (dropsConnection && host !== 'kube')
          await this.clients.sortie(
            ['logout', BOXES.includes(host) ? 'boxes' : host],
            within(10_000, this.over.signal),
          );
      };
      return { harm, mend: () => testbed('mend', host) };
    }
    if (kind.endsWith('disk filled')) {
      const disk = this.grounds.disks[host];
      return { harm: () => disk.fill(), mend: () => disk.free() };
    }
    const daemons = (action, ...names) => Promise.all(names.map((name) => testbed('daemon', host, action, name)));
    const [server, ...controllers] = host === 'kube' ? CONTROL_PLANE : ['slurmctld'];
    return {
      harm: () => daemons('stop', server, ...controllers),
      mend: () => daemons('start', server).then(() => daemons('start', ...controllers)),
    };
  }

  /** There is a keeper only now and then. */
  private async killKeepers() {
    for (; !this.over.signal.aborted; await this.pause(100)) {
      const killed = this.clients.killKeepers();
      if (killed) return this.count('keeper killed', killed);
    }
  }

  private pause(ms: number) {
    return delay(ms, undefined, { signal: this.over.signal }).catch(() => {});
  }
}
