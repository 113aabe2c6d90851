import { until } from '../support/world.ts';
import { GATE, openGate, sh } from './jobs.ts';

const TWO_PARTS = sh(`echo before; ${GATE}; echo after; echo 42 >result; exit 5`);

export function following(it) {
  it('prints the id alone with -d, and keeps everything for a later process', async ({ world, expect }) => {
    const run = await world.sortie(['run', '-d', ...sh('echo hello; echo 42 >result; exit 5')]);
    expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/^project-[a-z0-9]{6}\n$/) });
    const id = run.stdout.trim();
    await world.reaches(id, 'failed');
    expect(await world.sortie(['logs', id])).toMatchObject({ code: 0, stdout: 'hello\n' });
    expect(await world.sortie(['wait', id], { cwd: world.root })).toMatchObject({ code: 5, stdout: '' });
    expect(world.output(id, 'result')).toBe('42\n');
  });

  it(
    'follows a log from its start, from several processes',
    async ({ world, expect, target }) => {
      const id = await world.submit(TWO_PARTS);
      const waits = [world.sortie(['wait', id]), world.sortie(['wait', id])];
      const follower = world.start(['logs', '-f', id]);
      await until('the first line', () => follower.stdout === 'before\n');
      await openGate(world, target, id);
      expect(await follower.done).toMatchObject({ code: 0, stdout: 'before\nafter\n' });
      expect((await Promise.all(waits)).map(({ code }) => code)).toEqual([5, 5]);
      expect(world.output(id, 'sortie.log')).toBe('before\nafter\n');
    },
    ['inJob'],
  );

  it(
    'detaches on Ctrl-C, and the job goes on',
    async ({ world, expect, target }) => {
      const run = world.start(['run', ...TWO_PARTS]);
      await until('the first line', () => run.stdout === 'before\n');
      run.child.kill('SIGINT');
      const { code, stderr } = await run.done;
      const { id, state } = await world.json(['status']);
      expect({ code, state }).toEqual({ code: 130, state: 'running' });
      expect(stderr).toContain(`sortie wait ${id}`);
      expect(stderr).toContain(`sortie cancel ${id}`);
      await openGate(world, target, id);
      expect((await world.sortie(['wait', id])).code).toBe(5);
      expect(world.output(id, 'sortie.log')).toBe('before\nafter\n');
    },
    ['inJob'],
  );
}
