import { contract } from '../contract/index.ts';
import { kubeTarget, NEEDS_WORKSPACE } from '../support/kube-target.ts';

contract(kubeTarget('kube', {}, NEEDS_WORKSPACE));
