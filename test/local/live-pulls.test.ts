import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { GATE, sh } from '../contract/jobs.ts';
import { appears } from '../support/results.ts';
import { test } from '../support/world.ts';

/** `fill LETTER BYTES` */
const FILL = 'fill() { head -c "$2" /dev/zero | tr "\\0" "$1"; }';

async function start(world, line) {
  const { id, remoteDir } = await world.json(['run', '-d', ...sh(`${FILL}; ${line}`)]);
  const reached = (step) => appears(join(remoteDir, 'work', `step-${step}`));
  await reached(1);
  return { id, reached, goOn: () => writeFileSync(join(remoteDir, 'work/gate'), '') };
}

/** Such as `A*3000`, or `A*10 B*20` for a mixture. */
const runsIn = (text) => text.replace(/A+|B+/g, (run) => `${run[0]}*${run.length} `).trim();

describe.concurrent('a pull while the job runs', () => {
  test.for([
    { how: 'truncated', opens: '>', bytes: 5000 },
    { how: 'written over', opens: '<>', bytes: 3_000_000 },
  ])('keeps the good copy of a file that is half $how', async ({ opens, bytes }, { world, expect }) => {
    const half = `fill B ${bytes / 2} >&3`;
    const { id, reached, goOn } = await start(
      world,
      `fill A ${bytes} >last.pt; : >step-1; ${GATE}; exec 3${opens}last.pt; ${half}; : >step-2; ${GATE}; ${half}`,
    );
    await world.json(['pull', id, 'last.pt']);
    goOn();
    await reached(2);
    const torn = await world.sortie(['pull', id, 'last.pt']);
    expect(torn).toMatchObject({ code: 125, stderr: expect.stringContaining('it is being written') });
    expect(runsIn(world.output(id, 'last.pt'))).toBe(`A*${bytes}`);
    goOn();
    await world.json(['wait', id]);
    expect(runsIn(world.output(id, 'last.pt'))).toBe(`B*${bytes}`);
  });

  test('gets one whole version of a file that is replaced over and over', async ({ world, expect }) => {
    const save = 'fill $letter 3000000 >next; mv next last.pt; : >step-1; sleep 0.3';
    const { id } = await start(world, `for n in $(seq 200); do for letter in A B; do ${save}; done; done`);
    expect(await world.json(['pull', id, 'last.pt'])).toMatchObject({ files: ['last.pt'], left: [] });
    expect(runsIn(world.output(id, 'last.pt'))).toMatch(/^[AB]\*3000000$/);
  });

  test('gets the start of a log that keeps growing', async ({ world, expect }) => {
    const { id } = await start(world, 'for n in $(seq 2000); do echo $n; : >step-1; sleep 0.05; done >train.log');
    for (const _ of [1, 2]) expect((await world.json(['pull', id, 'train.log'])).left).toEqual([]);
    expect(readFileSync(join(world.project, 'sortie-runs', id, 'train.log'), 'utf8')).toMatch(/^1\n(\d+\n)*$/);
  });
});
