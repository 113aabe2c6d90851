import { onTerminal } from '../support/pseudo-terminal.ts';
import { test, until } from '../support/world.ts';

test.concurrent("each task gets its own arguments in Hydra's grammar", async ({ world, expect }) => {
  world.write({ 'fit.sh': 'printf "<%s>" "$@" >argv' });
  const flags = ['--hydra', '--set', '+note=a, b', '--sweep', String.raw`m.x=1e-4,"it's \\n\n$(id)",[a,"1"]`];
  for (const command of [
    ['sh', 'fit.sh'],
    ['sh', '-c', 'sh fit.sh {{overrides}} | cat'],
  ]) {
    const { id } = await world.json(['run', ...flags, '--', ...command]);
    expect([0, 1, 2].map((task) => world.output(id, `${task}/argv`))).toEqual(
      ['1e-4', "'it\\'s \\n\n$(id)'", "[a,'1']"].map((value) => `<+note='a, b'><m.x=${value}>`),
    );
  }
});

test.concurrent('a dry run shows the points, and that the command uses none', async ({ world, expect }) => {
  const request = ['run', '--dry-run', '--set', 'lr=1.0', '--sweep', 'seed=range(1,3)', '--', 'true'];
  const { stdout, stderr } = await world.sortie(request);
  expect(stdout).toContain('# The parameters: {"lr":1.0}\n# The sweep: 2 points\n#   0: seed=1\n#   1: seed=2\n');
  expect(stderr).toContain('does not use seed, lr');
  expect(await world.json(request)).toMatchObject({ params: { lr: 1 }, points: [{ seed: 1 }, { seed: 2 }] });
});

test.concurrent('with nobody to ask, a sweep of identical commands runs with a note', async ({ world, expect }) => {
  world.write({ 'fit.sh': '. ./library', library: 'cp "$SORTIE_PARAMS" seen' });
  const run = await world.sortie(['run', '--json', '--sweep', 'n=1,2', '--', 'sh', 'fit.sh']);
  expect(run.stderr).toContain('will be identical runs');
  expect(world.output(JSON.parse(run.stdout).id, '1/seen')).toBe('{"n":2}\n');
});

test.concurrent('an env file may be a pipe whose writer is slow', async ({ world, expect }) => {
  const through = ['bash', '-c', '"$@" --env-file <(sleep 2; echo A=late) -- printenv A', 'bash'];
  expect(await world.sortie(['run'], { through })).toMatchObject({ code: 0, stdout: 'late\n' });
});

test.concurrent('metrics whose keys clash get a column each', async ({ world, expect }) => {
  world.write({ m1: '{"val.loss":1,"val":{"loss":2}}' });
  await world.json(['run', '--sweep', 'n=1', '--', 'cp', 'm{{n}}', 'metrics.json']);
  expect((await world.sortie(['status', '--csv'])).stdout).toMatch(/,n,"""val.loss""",val.loss\n.*,1,1,2\n$/);
});

test.concurrent('on a terminal, a sweep of identical commands waits for a yes', async ({ world, expect }) => {
  const terminal = onTerminal(world, 'sortie run --sweep n=1,2 -- true');
  await until('the question', () => terminal.stdout.includes('[y/N]'));
  terminal.type('n\n');
  expect(await terminal.done).toMatchObject({ code: 2, stdout: expect.stringContaining('does not use n') });
  expect(await world.json(['ls'])).toEqual([]);
});
