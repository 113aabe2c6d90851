// How long a line of a Slurm job takes to reach stdout, against one printed straight into ssh.
import { logDelayCase } from '../support/log-delay.mjs';
import { useSlurm } from '../support/slurm.mjs';

export default logDelayCase(async (workspace) => {
  const { folder, ssh } = await useSlurm(workspace);
  return (line) => [...ssh.split(' '), `cd ${folder}; ${line}`];
});
