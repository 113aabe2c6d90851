import { join } from 'node:path';
import { describe } from 'vitest';
import { sh } from '../contract/jobs.ts';
import { test } from '../support/world.ts';

const TWO = ['--tasks-per-node', '2'];
const IDLE = 'n=0; while [ $((n += 1)) -lt 1200 ]; do sleep 0.1; done';

function linesOf(log, pattern) {
  return log.match(pattern).sort();
}

describe.concurrent('ranks on this machine', () => {
  test("--per-gpu gives a rank for each GPU, and each sees all of the job's", async ({ world, expect }) => {
    const env = { PATH: `${join(import.meta.dirname, '../support/stand-ins')}:${process.env.PATH}` };
    const run = await world.sortie(
      ['run', '-g', 'h100:2', '--per-gpu', ...sh('echo $WORLD_SIZE $CUDA_VISIBLE_DEVICES')],
      { env },
    );
    expect(linesOf(run.stdout, /.+/g)).toEqual(['0: 2 0,2', '1: 2 0,2']);
  });

  test('a rank that ignores TERM is killed, and the first failure still gives the code', async ({ world, expect }) => {
    const line = `if [ $RANK = 1 ]; then trap '' TERM; : >up; ${IDLE}; echo outlived; fi; until [ -e up ]; do sleep 0.1; done; exit 7`;
    expect(await world.sortie(['run', ...TWO, ...sh(line)])).toMatchObject({ code: 7, stdout: '' });
  });

  test('the job does not wait for what a rank leaves behind', async ({ world, expect }) => {
    const run = await world.sortie(['run', ...TWO, ...sh('(sleep 100; echo outlived) & printf done')]);
    expect([run.code, linesOf(run.stdout, /\d: (done|outlived)/g)]).toEqual([0, ['0: done', '1: done']]);
  });

  test.for(['USR1', 'INT'])('a warning by %s reaches each rank once', async (signal, { world, expect }) => {
    const save = 'echo warned; [ $RANK = 1 ] || exit 1; sleep 1; echo saved; exit';
    const line = `[ $SORTIE_ATTEMPT = 1 ] || exit 0; trap '${save}' ${signal}; ${IDLE}`;
    const job = await world.json(['run', ...TWO, '--requeue', '--warn-signal', signal, '-t', '16s', ...sh(line)]);
    expect(job).toMatchObject({ state: 'succeeded', attempt: 2 });
    expect(linesOf(world.output(job.id, 'sortie.log'), /\d: (warned|saved)/g)).toEqual([
      '0: warned',
      '1: saved',
      '1: warned',
    ]);
  });

  test('each task of a sweep has ranks of its own, and gc finds nothing that they wrote', async ({ world, expect }) => {
    const { id } = await world.json(['run', ...TWO, '--sweep', 'n=5,6', ...sh('echo {{n}} $RANK')]);
    expect((await world.sortie(['logs', `${id}.1`, '--rank', '1'])).stdout).toBe('6 1\n');
    expect(await world.json(['gc', id])).toMatchObject({ removed: [{ id }], kept: [] });
  });
});
