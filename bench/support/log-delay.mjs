import assert from 'node:assert/strict';
import { COMMAND } from './workspace.mjs';

const LINES = 20;
/** The pause lets a follower settle into its slower pace, and the uneven ones keep the lines out of step with it. */
const CLOCK = `sleep 4; for n in $(seq ${LINES}); do sleep 0.$((n * 37 % 90 + 10)); touch t; stat -c %y t; done; rm t`;

/** A case for the longest time that a line of a job takes to reach stdout, against that of the same lines through `bare`. */
export function logDelayCase(useCluster) {
  async function setUp(workspace) {
    const bare = await useCluster(workspace);
    const slowestLine = async (argv) => {
      const delays = [];
      const onOutput = (chunk) => {
        for (const [stamp] of String(chunk).matchAll(/^\d.*/gm)) delays.push(Date.now() - Date.parse(stamp));
      };
      await workspace.run(argv, { onOutput });
      assert.equal(delays.length, LINES);
      return Math.max(...delays);
    };
    return {
      sortie: () => slowestLine([COMMAND, 'run', '--', 'sh', '-c', CLOCK]),
      baseline: () => slowestLine(bare(CLOCK)),
    };
  }
  return { unit: 'ms', target: { under: 300 }, rounds: 3, warmUps: 0, setUp };
}
