import { sh } from './jobs.ts';

const THREE = ['--tasks-per-node', '3'];
/** Shell text that waits until all three ranks have come this far. */
const MEET = ': >up-$RANK; until [ -e up-0 ] && [ -e up-1 ] && [ -e up-2 ]; do sleep 0.1; done';
const IDLE = 'n=0; while [ $((n += 1)) -lt 1200 ]; do sleep 0.1; done';

/** The lines that the ranks printed, in a fixed order. A shell may report a child that a signal has ended. */
function linesOf(log) {
  return log
    .split('\n')
    .filter((line) => /^\d: /.test(line) && !/Terminated|User defined|slurmstepd/i.test(line))
    .sort();
}

export function ranks(it) {
  it('each rank knows its place, and has its own lines in the log', async ({ world, expect, configure }) => {
    configure({ setup: 'export FROM_SETUP=set' });
    const long = [1023, 1024, 1025, 5000].map((length) => 'x'.repeat(length)).join('\n');
    const line = `echo $RANK $LOCAL_RANK $WORLD_SIZE $LOCAL_WORLD_SIZE $FROM_SETUP; echo "${long}"; printf last >&2`;
    const { id, state } = await world.json(['run', ...THREE, ...sh(line)]);
    expect(state).toBe('succeeded');
    expect(linesOf(world.output(id, 'sortie.log')).filter((text) => !/^\d: x*$/.test(text))).toEqual(
      [0, 1, 2].flatMap((rank) => [`${rank}: ${rank} ${rank} 3 3 set`, `${rank}: last`]),
    );
    expect((await world.sortie(['logs', id, '--rank', '2'])).stdout).toBe(`2 2 3 3 set\n${long}\nlast\n`);
    expect(await world.sortie(['logs', id, '--rank', '3'])).toMatchObject({ code: 2 });
  });

  it('the first rank to fail gives the code, and the others get TERM', async ({ world, expect }) => {
    const line = `trap 'echo saved; exit 9' TERM; ${MEET}; [ $RANK != 1 ] || exit 7; ${IDLE}`;
    const job = await world.json(['run', ...THREE, ...sh(line)]);
    expect(job).toMatchObject({ reason: 'exit', exitCode: 7 });
    expect(linesOf(world.output(job.id, 'sortie.log'))).toEqual(['0: saved', '2: saved']);
  });

  it('exec enters a rank, and a cancel reaches each once and waits for all', async ({ world, expect }) => {
    // Rank 0 fails at the signal, while the others go on saving.
    const save = 'echo term; [ $RANK != 0 ] || exit 1; sleep 1; sleep 1; echo saved; exit';
    const id = await world.submit([...THREE, ...sh(`trap '${save}' TERM; ${MEET}; echo up; ${IDLE}`)]);
    expect(await world.sortie(['exec', id, '--rank', '2', ...sh('echo $RANK')])).toMatchObject({ stdout: '2\n' });
    for (const rank of [0, 1, 2]) await world.prints(id, `${rank}: up`);
    await world.sortie(['cancel', id]);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'cancelled' });
    expect(linesOf(world.output(id, 'sortie.log')).filter((line) => !line.endsWith('up'))).toEqual([
      '0: term',
      '1: saved',
      '1: term',
      '2: saved',
      '2: term',
    ]);
  });

  it("a rank's progress bar shows before its line ends", async ({ world }) => {
    const id = await world.submit([...THREE, ...sh(`printf '\\r1 of 9'; printf '\\r2 of 9'; ${IDLE}`)]);
    await world.prints(id, '1: 2 of 9\n');
  });
}
