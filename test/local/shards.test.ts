import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isProcessAlive } from '../../src/system/processes.ts';
import { statesById } from '../contract/arrays.ts';
import { SWEEP, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { localTarget } from '../support/local-target.ts';
import { submitShard } from '../support/shard.ts';
import { until } from '../support/world.ts';

const it = casesOn(localTarget);
shardCases(it);

it('takes tasks from the queue for GPUs, and with the last of them removes their secrets', async ({
  world,
  expect,
}) => {
  // Another program has one of the stand-in's three H100s.
  const path = `${join(import.meta.dirname, '../support/stand-ins')}:${world.env.PATH}`;
  Object.assign(world.env, { PATH: path, TOKEN: 't' });
  const request = { sweep: SWEEP, gpus: 'h100:3', secrets: ['TOKEN'], command: ['echo', '{{n}}'] };
  const shard = await submitShard(world, '3,9', request);
  const { remoteDir, nativeId } = await world.json(['status', shard.id]);
  expect([await shard.takeBack([3]), existsSync(join(remoteDir, 'secrets.sh'))]).toEqual([[3], true]);
  expect([await shard.takeBack([3, 9]), existsSync(join(remoteDir, 'secrets.sh'))]).toEqual([[3, 9], false]);
  await until('its process to end', () => !isProcessAlive(Number(nativeId)));
  expect(statesById(await world.json(['wait', shard.id]))).toEqual({ 3: 'cancelled', 9: 'cancelled' });
});
