import { contract } from '../contract/index.ts';
import { kubeTarget } from '../support/kube-target.ts';

const KEEPS_NOTHING = 'without a workspace, all outputs must come home at once';

contract(
  kubeTarget(
    'kube',
    {},
    {
      'leaves outputs past max_pull until they are pulled': KEEPS_NOTHING,
      'F8: resumes a broken download, and starts a damaged one afresh': KEEPS_NOTHING,
      'uploads ahead of time, and then only what changed': 'without a workspace, there is nowhere to upload to',
    },
  ),
);
