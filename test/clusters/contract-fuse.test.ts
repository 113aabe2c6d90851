import { contract } from '../contract/index.ts';
import { fuseTarget } from '../support/slurm-target.ts';

contract(fuseTarget('alpha'));
