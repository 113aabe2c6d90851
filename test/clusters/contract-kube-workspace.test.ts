import { contract } from '../contract/index.ts';
import { kubeTarget } from '../support/kube-target.ts';

contract(kubeTarget('kube', { workspace: 'workspace' }));
