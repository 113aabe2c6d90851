// `load run` of 2,000 Jobs, against bare POSTs, eight at a time on kept-alive connections.
import { timeLoad, useHeldJobs } from '../support/load.mjs';

const COUNT = 2000;

async function setUp(workspace) {
  const { flags, byPost } = await useHeldJobs(workspace);
  return {
    sortie: (round) => timeLoad(workspace, round, COUNT, [...flags, '--submit-only']),
    baseline: (round) => byPost(round, COUNT),
  };
}

export default { unit: 'ms', target: { ratio: 1.5 }, rounds: 3, warmUps: 0, setUp };
