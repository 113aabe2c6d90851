import { stringify } from 'smol-toml';
import { test } from '../support/world.ts';

test.concurrent("a script's table gives it other text, another folder and a prolog", async ({ world, expect }) => {
  const script = {
    file: 'job.sh',
    text: '#!/bin/sh\n#SBATCH --chdir=elsewhere\necho "$WORD" $(cat ../supplied) >made\n',
    chdir: 'inner',
    prolog: 'export WORD=hello; echo there >supplied; sortie_supplied ./supplied',
  };
  world.write({ 'job.sh': '#!/bin/sh\nexit 9\n', 'sortie.toml': stringify({ jobs: { own: { script } } }) });
  const { id, state } = await world.json(['run', 'own']);
  expect([state, world.outputs(id), world.output(id, 'inner/made')]).toEqual([
    'succeeded',
    ['inner/made'],
    'hello there\n',
  ]);
});

test.concurrent("a table's file outside the project needs trust, as a plain one does", async ({ world, expect }) => {
  world.write({ '../private': 'true\n', 'sortie.toml': '[jobs.own]\nscript = { file = "../private" }\n' });
  expect(await world.sortie(['run', 'own'], { env: { SORTIE_TRUST: undefined } })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/jobs.own.script.*private/),
  });
});
