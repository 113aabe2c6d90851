// Memory while 200 MB stream to a pod, and 200 MB come back from it.
import { useKube } from '../support/kube.mjs';
import { memoryCase, sumsIn, verify } from '../support/memory.mjs';

const BYTES = 200e6;

export default memoryCase(useKube, async (runJob, workspace) => {
  await workspace.run(['sh', '-c', `head -c ${BYTES} /dev/urandom >data`]);
  const outputDir = await runJob('sha256sum data >SUMS; touch data');
  for (const folder of [workspace.project, outputDir]) await verify(folder, sumsIn(outputDir), BYTES);
});
