import { existsSync } from 'node:fs';
import { isProcessAlive } from '../../src/system/processes.ts';
import { processesOf } from '../support/clean-up.ts';
import { test, World } from '../support/world.ts';

test("a world's end is that of its processes, and of no other's", async ({ world, expect }) => {
  const bystander = await world.json(['run', '-d', '--', 'sleep', '600']);
  const ending = new World();
  const daemon = `setsid sh -c ': >up; while mkdir -p "$SORTIE_HOME/late"; do sleep 0.01; done' >/dev/null 2>&1 &`;
  await ending.sortie(['run', '--', 'sh', '-c', `${daemon} until [ -e up ]; do sleep 0.1; done`]);
  expect(processesOf(ending.root)).not.toEqual([]);
  await ending.dispose();
  expect([processesOf(ending.root), existsSync(ending.root)]).toEqual([[], false]);
  expect(isProcessAlive(Number(bystander.nativeId))).toBe(true);
});
