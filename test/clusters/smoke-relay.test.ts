import { test } from '../support/race-moves.ts';
import { prints, sh } from '../support/site.ts';

test('the next attempt of a job goes where there is room, with the files and the log of the last', async ({
  world,
  track,
  circuit,
  expect,
}) => {
  const first = `echo saved >ckpt; ${track.alpha.gate()}; exit 1`;
  const command = sh(`echo "on $SORTIE_CLUSTER"; [ -e ckpt ] || { ${first}; }; echo "$SORTIE_ATTEMPT" >>ckpt`);
  await circuit.open('alpha');
  const run = world.start(['run', '--on', 'alpha,beta', '--requeue', '--retries', '1', ...command]);
  await prints(run, 'on alpha');
  await circuit.close('alpha');
  await circuit.open('beta');
  track.alpha.write('go');
  const { code, stdout, stderr } = await run.done;
  expect([code, stdout], stderr).toEqual([0, 'on alpha\nsortie: attempt 2\non beta\n']);
  expect(world.output((await world.json(['status'])).id, 'ckpt')).toBe('saved\n2\n');
});
