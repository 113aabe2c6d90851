import { shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { localTarget } from '../support/local-target.ts';

shardCases(casesOn(localTarget));
