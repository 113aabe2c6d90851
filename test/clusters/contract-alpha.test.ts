import { contract } from '../contract/index.ts';
import { slurmTarget } from '../support/slurm-target.ts';

contract(slurmTarget('alpha'));
