import { contract } from '../contract/index.ts';
import { kubeTarget, NEEDS_NAMED_WORKSPACE } from '../support/kube-target.ts';

contract(kubeTarget('kube', {}, NEEDS_NAMED_WORKSPACE));
