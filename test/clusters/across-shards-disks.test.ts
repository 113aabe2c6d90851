import { fullClusterCase, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { slurmTarget } from '../support/slurm-target.ts';
import { sshTarget } from '../support/ssh-target.ts';
import { admin } from '../support/testbed.ts';

const alpha = casesOn(slurmTarget('alpha'));
shardCases(alpha);
fullClusterCase(
  alpha,
  () => ({ sbatch: ['--hold'] }),
  async (id) => (await admin('alpha', 'squeue --noheader --states=PENDING -o %j')).includes(id),
);

shardCases(casesOn(sshTarget('boxes', ['box1', 'box2'])));
