import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { attachInPod } from '../../../src/backends/kubernetes/attach.ts';

/** A stand-in for an exec whose status is lost, so that the API reports success. */
const alwaysSucceeds = {
  async attach(script, { stdout, stderr, signal }) {
    const child = spawn('sh', ['-c', script], { stdio: ['ignore', 'pipe', 'pipe'], signal });
    child.stdout.pipe(stdout, { end: false });
    child.stderr.pipe(stderr, { end: false });
    await once(child, 'close');
    return 0;
  },
};

async function run(shell, script) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const code = await attachInPod('kube', shell, script, { stdin: Readable.from([]), stdout, stderr });
  return [code, await text(stdout.end()), await text(stderr.end())];
}

test.each([
  ["printf 'out\\036'; printf err >&2; exit 127", [127, 'out\x1e', 'err']],
  ["exec sh -c 'kill -KILL $$'", [137, '', '']],
  ['true', [0, '', '']],
])('%s gives its own code and output, whatever the API says', async (script, result) => {
  expect(await run(alwaysSucceeds, script)).toEqual(result);
});

test("a success without the script's word is no success", async () => {
  await expect(run({ attach: async () => 0 }, 'true')).rejects.toThrow("before the command's end was known");
  expect(await run({ attach: async () => 137 }, 'true')).toEqual([137, '', '']);
});
