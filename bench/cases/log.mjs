// Memory while a long log streams to stdout and to sortie.log.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { DATA_BYTES, memoryCase, sumsIn, verify } from '../support/memory.mjs';
import { useSlurm } from '../support/slurm.mjs';

export default memoryCase(useSlurm, async (runJob) => {
  const streamed = createHash('sha256');
  const line = `seq ${DATA_BYTES} | head -c ${DATA_BYTES} >lines; sha256sum lines >SUMS; cat lines; rm lines`;
  const outputDir = await runJob(line, (chunk) => streamed.update(chunk));
  const [[digest]] = sumsIn(outputDir);
  assert.equal(streamed.digest('hex'), digest, 'stdout is not what the job printed');
  await verify(outputDir, [[digest, 'sortie.log']]);
});
