import { contract } from '../contract/index.ts';
import { NEEDS_NAMED_WORKSPACE } from '../support/kube-target.ts';
import { runaiTarget } from '../support/runai-target.ts';

contract(runaiTarget('api', { skip: NEEDS_NAMED_WORKSPACE }));
