// Memory while many outputs of 1 MiB come home.
import { DATA_BYTES, memoryCase, sumsIn, verify } from '../support/memory.mjs';
import { useSlurm } from '../support/slurm.mjs';

export default memoryCase(useSlurm, async (runJob) => {
  const outputDir = await runJob(`head -c ${DATA_BYTES} /dev/urandom | split -b 1M -a 3 - part; sha256sum part* >SUMS`);
  await verify(outputDir, sumsIn(outputDir));
});
