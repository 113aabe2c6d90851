import { existsSync } from 'node:fs';
import { casesOnEach } from '../support/runai-target.ts';

const check = async (world, env?) => JSON.parse((await world.sortie(['check', '--json'], { env })).stdout)[0];

for (const it of casesOnEach(['v1', 'v2', 'v1-alone', 'v2-alone'], 2)) {
  it('check tells apart: not installed, not logged in, no such project, no rights', async (context) => {
    const { world, expect, target, configure } = context;
    const fails = async (kind, message, hint) =>
      expect(await check(world)).toMatchObject({
        ok: false,
        error: { kind, message: expect.stringContaining(message), hint: expect.stringContaining(hint) },
      });
    const { ok, findings } = await check(world);
    expect([ok, findings[0].message]).toEqual([true, `cli, runai ${target.name.slice(0, 2)}, logged in, project ada`]);

    configure({ project: 'bob' });
    await fails('usage', 'has no project "bob"', 'Check project');
    configure({});
    target.runaiOf(world).suffer('logged out');
    await fails('login', 'not logged in', 'runai login');
    target.runaiOf(world).suffer('no rights');
    await fails('cluster', 'lack the rights', 'administrator');
    configure({ command: `${world.root}/runai` });
    await fails('usage', 'is not installed', 'route = "api"');
  });
}

for (const it of casesOnEach(['api'])) {
  it('check takes the API where runai is missing, and names the rights that lack', async (context) => {
    const { world, expect, configure } = context;
    const folders = process.env.PATH.split(':').filter((folder) => !existsSync(`${folder}/runai`));
    const noRunai = { PATH: folders.join(':') };
    const findingOf = async (subject) =>
      (await check(world, noRunai)).findings.find((each) => each.subject === subject);
    configure({ route: undefined });
    expect(await findingOf('route')).toMatchObject({ message: expect.stringMatching(/^api/) });
    expect(await findingOf('rights')).toMatchObject({ level: 'ok' });
    configure({ project: 'bob' });
    expect(await findingOf('rights')).toMatchObject({ level: 'error', hint: expect.stringContaining('runai-bob') });
    configure({ route: undefined, kubeconfig: `${world.root}/absent` });
    expect((await check(world, noRunai)).error.message).toContain('is not installed');
  });
}

for (const it of casesOnEach(['v2-alone', 'v1-alone'])) {
  it('refuses what needs the API before it submits, and says what would work', async (context) => {
    const { world, expect, target, configure } = context;
    const refuses = async (flags, what) => {
      const run = await world.sortie(['run', ...flags, '--', 'true'], { env: { TOKEN: 'value' } });
      expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(`${what}[^]*Set kubeconfig`) });
    };
    await refuses(['--secret', 'TOKEN'], 'secrets');
    await refuses(['--secrets-from', 'tokens'], 'secrets');
    await refuses(['--nodes', '2'], 'several nodes');
    await refuses(['--retries', '1'], 'retries');
    configure({ workspace: 'workspace' });
    await refuses([], 'a workspace');
    expect((await check(world)).ok).toBe(false);
    expect([target.runaiOf(world).submissions, await world.json(['ls'])]).toEqual([[], []]);
  });

  it('reads the help once for each binary', async ({ world, expect, target }) => {
    const runai = target.runaiOf(world);
    const probes = () => runai.calls.filter((words) => words.join() === '--help').length;
    await check(world);
    await check(world);
    expect(probes()).toBe(1);
    const other = target.name.startsWith('v1') ? 2 : 1;
    runai.install(other);
    expect([(await check(world)).findings[0].message, probes()]).toEqual([expect.stringContaining(`v${other}`), 2]);
  });
}
