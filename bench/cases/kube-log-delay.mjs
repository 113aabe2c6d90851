// How long a line of a pod takes to reach stdout, against one printed on this machine.
import { useKube } from '../support/kube.mjs';
import { logDelayCase } from '../support/log-delay.mjs';

export default logDelayCase(async (workspace) => {
  await useKube(workspace);
  return (line) => ['sh', '-c', line];
});
