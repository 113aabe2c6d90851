// Memory while one large file is packed and sent.
import { DATA_BYTES, memoryCase, sumsIn, verify } from '../support/memory.mjs';
import { useSlurm } from '../support/slurm.mjs';

export default memoryCase(useSlurm, async (runJob, workspace) => {
  await workspace.run(['sh', '-c', `head -c ${DATA_BYTES} /dev/urandom >data`]);
  const outputDir = await runJob('sha256sum data >SUMS');
  await verify(workspace.project, sumsIn(outputDir));
});
