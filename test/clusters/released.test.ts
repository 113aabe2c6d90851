import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { layOutRelease } from '../support/released.ts';
import { testbedEnv } from '../support/testbed.ts';
import { test } from '../support/world.ts';

test("outputs that release 0.1.0 left in its copy of a pod's log come home, and stay until then", async ({
  world,
  expect,
}) => {
  const { inpod } = layOutRelease(world, ['inpod'], { kubeconfig: testbedEnv.KUBECONFIG });
  expect((await world.json(['gc'])).kept).toMatchObject([{ id: inpod }]);
  expect((await world.sortie(['logs', inpod])).stdout).toBe('first\n');
  expect(await world.json(['wait', inpod])).toMatchObject({ exitCode: 0, collected: true });
  expect([world.outputs(inpod), world.output(inpod, 'ckpt/model')]).toEqual([['ckpt/model', 'score'], 'weights\n']);
  expect((await world.json(['gc'])).removed).toMatchObject([{ id: inpod }]);
  expect(existsSync(join(world.home, 'pod-logs', inpod))).toBe(false);
});
