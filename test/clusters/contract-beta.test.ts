import { contract } from '../contract/index.ts';
import { slurmTarget } from '../support/slurm-target.ts';

// The other topics do not depend on what sets it apart from alpha.
contract({ ...slurmTarget('beta'), only: ['endings', 'log', 'bytes', 'following'] });
