import { shardCase } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { slurmTarget } from '../support/slurm-target.ts';

shardCase(casesOn(slurmTarget('alpha')));
