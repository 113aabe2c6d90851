// `load run` of 200 Jobs, against eight `kubectl apply` processes at a time.
import { timeLoad, useHeldJobs } from '../support/load.mjs';

const COUNT = 200;

async function setUp(workspace) {
  const { flags, byKubectl } = await useHeldJobs(workspace);
  return {
    sortie: (round) => timeLoad(workspace, round, COUNT, [...flags, '--submit-only']),
    baseline: (round) => byKubectl(round, COUNT),
  };
}

export default { unit: 'ms', target: { ratio: 0.05 }, rounds: 3, warmUps: 0, setUp };
