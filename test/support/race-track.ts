import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { kubectl, volumePath } from './kube-admin.ts';
import { KubeSite } from './kube-site.ts';
import { Site } from './site.ts';
import { test as base, until, type World } from './world.ts';

/** A world with the clusters alpha, beta and kube, each of which counts the commands that it runs. */
export class Track {
  readonly alpha: Site;
  readonly beta: Site;
  readonly kube: KubeSite;
  private readonly world: World;
  private readonly volume = mkdtempSync(join(volumePath('datasets'), 'runs-'));
  private readonly config = { clusters: {} };

  constructor(world) {
    this.world = world;
    world.use = (name, cluster) => this.configure({ clusters: { ...this.config.clusters, [name]: cluster } });
    [this.alpha, this.beta] = ['alpha', 'beta'].map((host) => {
      const site = new Site(world, host);
      site.configure({ env: { RUNS: `${site.dir}/runs` } });
      return site;
    });
    chmodSync(this.volume, 0o777);
    this.kube = new KubeSite(world, {
      volumes: { '/data': 'datasets' },
      env: { RUNS: `/data/${basename(this.volume)}/runs` },
    });
  }

  configure(sections) {
    this.world.configure(Object.assign(this.config, sections));
  }

  /** Every run of `COUNTED`, as `ID CLUSTER`, from the clusters' own disks. */
  runs() {
    const file = join(this.volume, 'runs');
    const onKube = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
    return [...this.alpha.lines('runs'), ...this.beta.lines('runs'), ...onKube];
  }

  /** The entrants of these races that a scheduler still has. */
  async left(...ids) {
    const names = await Promise.all([
      ...[this.alpha, this.beta].map((site) => site.admin('squeue --all -h -o %j')),
      kubectl(['get', '-n', 'research', 'jobs,pods,secrets', '-o', 'name']),
    ]);
    return names
      .join('\n')
      .split('\n')
      .filter((name) => ids.some((id) => name.includes(id)));
  }

  /** Waits, without sortie, until the clusters have nothing of these races. */
  cleared(...ids) {
    return until(`the entrants of ${ids} to go`, async () => (await this.left(...ids)).length === 0);
  }

  /** Waits until this many entrants are with their schedulers, and gives the job. */
  queued(id, count) {
    return until(`${count} entrants of ${id}`, async () => {
      const job = await this.world.json(['status', id]);
      return job.entrants.filter(({ state }) => state === 'queued').length === count && job;
    });
  }

  /** Lets go of an entrant that was submitted with `HELD`. */
  release(job, name) {
    const { nativeId } = job.entrants.find((entrant) => entrant.name === name);
    return this[name.split('/')[0]].admin(`scontrol release ${nativeId}`);
  }

  /** The ids of the background processes that this world's commands have started. */
  keepers() {
    const locks = join(this.world.home, 'locks');
    return (existsSync(locks) ? readdirSync(locks) : [])
      .filter((name) => /^keeper-[^.]*$/.test(name) && !/-e\d+$/.test(name))
      .flatMap((name) => {
        try {
          const pid = Number.parseInt(readFileSync(join(locks, name), 'utf8'), 10);
          return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('keeper.cjs') ? [pid] : [];
        } catch {
          return [];
        }
      });
  }

  killKeepers() {
    for (const pid of this.keepers()) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch {
        // It has just finished.
      }
    }
    return this.settled();
  }

  settled() {
    return until('the keepers to end', () => this.keepers().length === 0);
  }

  async dispose() {
    await this.world.dispose(() => this.killKeepers());
    this.world.dispose = async () => {};
    await this.kube.dispose();
    for (const folder of [this.alpha.path(''), this.beta.path(''), this.volume])
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

export const COUNT = 'echo "$SORTIE_JOB_ID $SORTIE_CLUSTER" >>"$RUNS"';
export const COUNTED = ['--', 'sh', '-c', COUNT];

export const test = base.extend<{ track: Track }>({
  track: async ({ world }, use) => {
    const track = new Track(world);
    await use(track);
    await track.dispose();
  },
});
