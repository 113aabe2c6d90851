import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { useKube } from './kube.mjs';
import { useSlurm } from './slurm.mjs';

/** The first file that a job writes when it starts: the runner's claim, or a pod's pid. */
const FIRST_FILE = { alpha: '../../../claims/"$(basename "$(dirname "$PWD")")"', kube: '/.sortie/pod/pid' };

/**
 * Races a held entrant on alpha, which is the home, against one on `winner`. All clusters share this machine's clock.
 * Each function gives when the winner started and when its command ran, in milliseconds.
 */
export async function useRace(workspace, winner) {
  const slurm = await useSlurm(workspace);
  const kube = winner === 'kube' ? { kube: (await useKube(workspace)).cluster } : {};
  const run = `touch /tmp/now-$$ && stat -c %y ${FIRST_FILE[winner]} /tmp/now-$$ && rm /tmp/now-$$`;
  const second = { ...slurm.cluster, root: `${slurm.folder}/winner` };
  workspace.configure({
    clusters: { home: { ...slurm.cluster, sbatch: ['--hold'] }, alpha: second, ...kube },
    jobs: { timed: { run } },
  });
  const json = async (...args) => JSON.parse((await workspace.sortie([...args, '--json'])).stdout);
  const timesOf = async (id) => {
    await workspace.sortie(['wait', id]);
    const [started, ran] = (await workspace.sortie(['logs', id])).stdout.trim().split('\n').map(Date.parse);
    return { started, ran };
  };
  const isQueued = async (nativeId) => (await slurm.remote(`squeue -h -j ${nativeId}`)).stdout !== '';
  const leaves = async (nativeId) => {
    while (await isQueued(nativeId)) await delay(50);
    return Date.now();
  };
  return {
    alone: async () => timesOf((await json('run', 'timed', '-d', '--on', winner)).id),
    async raced() {
      const hold = winner === 'alpha' ? ['--sbatch=--hold'] : [];
      const job = await json('run', 'timed', '-d', '--on', `home,${winner}`, ...hold);
      const isAlphaHome = job.entrants.some(({ name, home }) => name === 'alpha' && home);
      // Whichever is not the home is let go, so that the decision always goes through a client.
      const [loser, other] = isAlphaHome ? job.entrants.toReversed() : job.entrants;
      assert.ok(loser.home);
      if (hold.length) await slurm.remote(`scontrol release ${other.nativeId}`);
      const withdrawn = await leaves(loser.nativeId);
      return { withdrawn, ...(await timesOf(job.id)) };
    },
    async bareCancel() {
      const nativeId = (await slurm.remote(`${slurm.sbatch} --hold --wrap true`)).stdout.trim();
      const began = Date.now();
      await slurm.remote(`scancel ${nativeId}`);
      return (await leaves(nativeId)) - began;
    },
  };
}

/** From the winner's start to its command, against the same with no race. */
export function startCase(winner) {
  const sinceStart = ({ started, ran }) => ran - started;
  async function setUp(workspace) {
    const { raced, alone } = await useRace(workspace, winner);
    return { sortie: () => raced().then(sinceStart), baseline: () => alone().then(sinceStart) };
  }
  return { unit: 'ms', target: { under: 2000 }, rounds: 9, warmUps: 1, setUp };
}
