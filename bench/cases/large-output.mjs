// Memory while one large output comes home.
import { DATA_BYTES, memoryCase, sumsIn, verify } from '../support/memory.mjs';
import { useSlurm } from '../support/slurm.mjs';

export default memoryCase(useSlurm, async (runJob) => {
  const outputDir = await runJob(`head -c ${DATA_BYTES} /dev/urandom >data; sha256sum data >SUMS`);
  await verify(outputDir, sumsIn(outputDir));
});
