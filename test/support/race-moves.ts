import { randomBytes } from 'node:crypto';
import { test as base, type Track } from './race-track.ts';
import { until } from './world.ts';

/**
 * Makes five steps in each attempt, saves each, and then waits to be stopped, unless it has made `$TOTAL`.
 * In `$RUNS` it notes when each attempt began and ended, by the clock that all of the testbed shares.
 */
const COUNTER = `
note() { read -r up _ </proc/uptime; echo "$up $SORTIE_ATTEMPT $SORTIE_CLUSTER $1" >>"$RUNS"; }
trap 'stop=yes' USR1 TERM
note begins
mkdir -p ckpt && echo "$SORTIE_ATTEMPT" >last && echo "$SORTIE_CLUSTER" >"seen-$SORTIE_ATTEMPT"
count=$(cat ckpt/count 2>/dev/null || echo 0)
for _ in 1 2 3 4 5; do
  [ "$count" -lt "$TOTAL" ] || break
  count=$((count + 1))
  echo "$count" >ckpt/new && mv ckpt/new ckpt/count && echo "step $count"
done
while [ -z "$stop" ] && [ "$count" -lt "$TOTAL" ]; do sleep 0.1; done 2>/dev/null
note ends
`;

/** The arguments of `run` for a counter that needs this many attempts. */
export function counting(attempts, flags = [], time = '8s') {
  return ['--requeue', '--time', time, '-e', `TOTAL=${attempts * 5}`, ...flags, '--', 'sh', '-c', COUNTER];
}

/** The log of a counter that has made this many attempts. */
export function logOf(attempts) {
  const steps = (attempt) => [1, 2, 3, 4, 5].map((step) => `step ${attempt * 5 + step}\n`).join('');
  return Array.from({ length: attempts }, (_, at) => (at ? `sortie: attempt ${at + 1}\n` : '') + steps(at)).join('');
}

/** A track whose clusters each have a queue of the test's own, which starts jobs only while it is open. */
export class Circuit {
  readonly partition = `moves${randomBytes(4).toString('hex')}`;
  private readonly track: Track;
  private queue;

  constructor(track) {
    this.track = track;
  }

  async build() {
    const { alpha, beta, kube } = this.track;
    for (const site of [alpha, beta]) {
      const settings = `Nodes=${site.host}-n1 MaxCPUsPerNode=1 Hidden=yes State=DOWN`;
      await site.admin(`scontrol create PartitionName=${this.partition} ${settings}`);
      site.configure({ queue: this.partition });
    }
    this.queue = await kube.stoppedQueue();
    kube.configure({ queue: this.queue.name });
  }

  open(name) {
    return name === 'kube' ? this.queue.open() : this.setPartition(name, 'UP');
  }

  /** What runs on Slurm goes on. Kueue evicts it, as a Job that stays admitted would start its next pod. */
  close(name) {
    return name === 'kube' ? this.queue.drain() : this.setPartition(name, 'DOWN');
  }

  /** Queues another job, which takes the partition's one CPU as soon as that is free. */
  fill(name) {
    return this.track[name].admin(`sbatch --chdir=/ -p ${this.partition} -o /dev/null --mem=10M --wrap 'sleep 900'`);
  }

  begun(attempt) {
    return until(
      `attempt ${attempt} to begin`,
      () => this.notes().some((note) => note.startsWith(`${attempt} `)),
      240_000,
    );
  }

  /** Each is `ATTEMPT CLUSTER begins` or `ends`, in the order in which they happened. */
  notes() {
    const notes = this.track.runs().map((line) => line.split(/ (.*)/));
    return notes.sort(([one], [other]) => Number(one) - Number(other)).map(([, note]) => note);
  }

  async dispose() {
    for (const site of [this.track.alpha, this.track.beta]) {
      await site.admin(`scancel --partition=${this.partition}`);
      const remove = () => site.admin(`scontrol delete PartitionName=${this.partition}`).then(Boolean, () => undefined);
      await until('the partition to go', async () => (await remove()) !== undefined);
    }
  }

  private setPartition(name, state) {
    return this.track[name].admin(`scontrol update PartitionName=${this.partition} State=${state}`);
  }
}

/** What `notes` gives if these places each made one attempt, and none overlapped another. */
export function inTurn(...places) {
  return places.flatMap((place, at) => [`${at + 1} ${place} begins`, `${at + 1} ${place} ends`]);
}

export const test = base.extend<{ circuit: Circuit }>({
  circuit: async ({ track }, use) => {
    const circuit = new Circuit(track);
    await circuit.build();
    await use(circuit);
    await track.dispose();
    track.dispose = async () => {};
    await circuit.dispose();
  },
});
