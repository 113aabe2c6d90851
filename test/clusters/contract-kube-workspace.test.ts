import { contract } from '../contract/index.ts';
import { kubeTarget } from '../support/kube-target.ts';

// The topics in which a workspace matters most.
contract({
  ...kubeTarget('kube', { workspace: 'workspace' }),
  only: [
    'log',
    'pulling',
    'cleaning',
    'uploads ahead of time, and then only what changed',
    'runs in a workdir, uploads nothing, and pulls only --outputs',
    'follows a log from its start, from several processes',
    'reports a time limit',
    'reports a cancel, which reaches all that the job started',
    'brings home what a failed job made or changed, and nothing else',
    'runs its own commit, though a later submission moves on',
  ],
});
