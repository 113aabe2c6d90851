import { contract } from '../contract/index.ts';
import { kubeTarget, NEEDS_WORKSPACE } from '../support/kube-target.ts';

// The cases in which the lack of a workspace matters most.
contract({
  ...kubeTarget('kube', { workspace: 'none' }, NEEDS_WORKSPACE),
  fetchesInBackground: true,
  only: [
    'log',
    'follows a log from its start, from several processes',
    'reports a cancel, which reaches all that the job started',
    'F8: keeps awkward outputs inside the destination, and says what it did with each',
  ],
});
