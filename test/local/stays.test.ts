import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { withContext } from '../../src/engine/context.ts';
import { whyStays } from '../../src/engine/race/stays.ts';
import { test } from '../support/world.ts';

const MOVES = /^moves$/;

describe.concurrent('whether the state of a job can travel', () => {
  test.for([
    ['a file of its own', 'echo 1 >count', [], MOVES],
    ['nothing', 'true', [], /nothing that it has written/],
    ['only logs and settings', 'touch train.log config.json loss.csv', [], /looks like a checkpoint.*--checkpoint/],
    ['a log that is named', 'touch loss.csv', ['--checkpoint', 'loss.csv'], MOVES],
    ['no match', 'touch count', ['--checkpoint', 'ckpt'], /matches --checkpoint ckpt/],
    ['a file behind a link', 'touch count out/last', [], /written out\/last, which is outside/],
    ['a log behind a link', 'touch count out/train.log', [], MOVES],
    ['a link of its own', 'touch count other/last', [], /written other\/last/],
    ['a checkpoint that is named', 'touch count out/cache', ['--checkpoint', 'count'], MOVES],
    ['a glob through a link', 'touch count out/last', ['--checkpoint', 'count', '--checkpoint', 'out'], /out\/last/],
    ['a checkpoint under $SCRATCH', 'touch count "$SCRATCH/run/last.pt"', [], /written \/.*\/run\/last.pt/],
    ['a note under $SCRATCH', 'touch count "$SCRATCH/run/notes"; : "$UNSET/run"', [], MOVES],
  ])('with %s', async ([, line, flags, answer], { world, expect }) => {
    const scratch = join(world.root, 'scratch');
    for (const name of ['out', 'other', 'run']) mkdirSync(join(scratch, name), { recursive: true });
    writeFileSync(join(scratch, 'out/data.npz'), '');
    world.env.SCRATCH = scratch;
    world.write({ 'sortie.toml': `[defaults]\nlinks = { out = "${scratch}/out" }\n` });
    const command = ['sh', '-c', `sleep 0.05; ln -s "$SCRATCH/other" .; ${line}`];
    const { id } = await world.json(['run', ...flags, '--', ...command]);
    const why = await withContext({ env: world.env, cwd: world.project }, (context) =>
      whyStays(context, context.find(id)),
    );
    expect(why ?? 'moves').toMatch(answer);
  });
});
