// From the start of a race's winner, on Kubernetes, until the loser has left Slurm's queue, against a bare `scancel`.
import { useRace } from '../support/race.mjs';

async function setUp(workspace) {
  const { raced, bareCancel } = await useRace(workspace, 'kube');
  return { sortie: () => raced().then(({ started, withdrawn }) => withdrawn - started), baseline: bareCancel };
}

export default { unit: 'ms', target: { under: 2000 }, rounds: 9, warmUps: 1, setUp };
