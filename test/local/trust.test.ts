import { chownSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { test, type World } from '../support/world.ts';

/** A freshly cloned project. Its `mark` is a program that leaves a trace. */
function clone(world: World, files: Record<string, string>) {
  delete world.env.SORTIE_TRUST;
  const trace = join(world.root, 'trace');
  world.write({ mark: `#!/bin/sh\necho ran >>'${trace}'\nexit 1\n` }, 0o755);
  world.write(files);
  return { hasRun: () => existsSync(trace), mark: join(world.project, 'mark') };
}

describe.concurrent('a cloned sortie.toml', () => {
  test('runs nothing here until it is trusted', async ({ world, expect }) => {
    const toml = '[clusters.lab]\ntype = "runai"\nproject = "p"\ncommand = "./mark"\nuse_api = false\nimage = "i"\n';
    const { hasRun } = clone(world, { 'sortie.toml': toml });
    const commands = [['clusters'], ['check'], ['login'], ['sync'], ['run', '--on', 'lab', '--dry-run', '--', 'true']];
    for (const args of commands) {
      const { code, stderr } = await world.sortie(args);
      expect([args, code]).toEqual([args, 2]);
      expect(stderr).toMatch(/clusters.lab.command = ".\/mark" {2}\(runs a command on this machine\).*sortie trust /s);
    }
    expect(await world.sortie(['complete', '--', 'run', '--on', ''])).toMatchObject({ code: 0, stdout: '' });
    expect((await world.sortie(['trust', '--dry-run'])).stdout).toContain('clusters.lab.command');
    expect([(await world.sortie(['check'])).code, hasRun()]).toEqual([2, false]);

    expect((await world.sortie(['trust', 'project'], { cwd: world.root })).stdout).toContain('clusters.lab.command');
    await world.sortie(['check']);
    expect(hasRun()).toBe(true);
    await world.sortie(['trust', '--revoke']);
    expect((await world.sortie(['check'])).stderr).toContain('not trusted');
  });

  test('is asked about once on a terminal, where a no does nothing', async ({ world, expect }) => {
    const { hasRun, mark } = clone(world, {});
    world.write({ 'sortie.toml': `[defaults]\non_pull = "${mark}"\n` });
    const answering = async (answer: string) => {
      const terminal = onTerminal(world, 'sortie run -- touch made');
      terminal.type(answer);
      return terminal.done;
    };
    expect(await answering('n\n')).toMatchObject({ code: 2, stdout: expect.stringMatching(/on_pull.*Trust them\?/s) });
    expect([await world.json(['ls']), hasRun()]).toEqual([[], false]);
    expect([(await answering('y\n')).code, hasRun()]).toEqual([0, true]);
    expect((await world.sortie(['run', '--dry-run', '--', 'true'])).code).toBe(0);
  });

  test('cannot add a command to a job that was submitted earlier', async ({ world, expect }) => {
    const { hasRun, mark } = clone(world, {});
    const id = await world.submit(['--', 'touch', 'made']);
    world.write({ 'sortie.toml': `[defaults]\non_pull = "${mark}"\n` });
    for (const verb of ['wait', 'pull']) expect((await world.sortie([verb, id])).code).toBe(0);
    expect([(await world.sortie(['rerun', id])).code, hasRun()]).toEqual([2, false]);
  });

  test('is refused, trusted or not, if another user owns it', async ({ world, expect, skip }) => {
    skip(process.getuid?.() !== 0, 'Only root can give a file away.');
    world.write({ 'sortie.toml': '' });
    chownSync(join(world.project, 'sortie.toml'), 54321, 54321);
    for (const args of [['run', '--', 'true'], ['trust']])
      expect(await world.sortie(args)).toMatchObject({ code: 2, stderr: expect.stringContaining('another user') });
  });
});

describe.concurrent("other launchers' files", () => {
  const CSUB = 'LDAP_USERNAME=ada\nLDAP_UID=1\nLDAP_GID=1\nLDAP_GROUPNAME=g\nRUNAI_PROJECT=p\nRUNAI_IMAGE=i\n';
  const WITH_KEY = `${CSUB}SCRATCH_PVC=s\nRUNAI_SECRET_NAME=n\nGITHUB_SSH_KEY_PATH=../key\n`;

  test('import trusts what it adds, and not what the file held', async ({ world, expect }) => {
    clone(world, { 'pyproject.toml': '[tool.cluv.clusters.lab]\n' });
    expect((await world.sortie(['import'])).stderr).toMatch(/Now trusted:.*clusters.lab.ssh/s);
    const dryRun = ['run', '--on', 'local', '--dry-run', '--', 'true'];
    expect((await world.sortie(dryRun)).code).toBe(0);

    await world.sortie(['trust', '--revoke']);
    world.write({ 'sortie.toml': '[jobs.theirs]\nsetup = "./mark"\n' });
    await world.json(['import']);
    const { stderr } = await world.sortie(dryRun);
    expect([stderr.includes('jobs.theirs.setup'), stderr.includes('clusters.lab')]).toEqual([true, false]);
  });

  test('cluv reaches no host, and copies no folder, that only its pyproject.toml names', async ({ world, expect }) => {
    const toml = '[tool.cluv]\ndata_source = "../own"\ndatasets_path = "$THERE"\n[tool.cluv.clusters.lab]\n';
    const { hasRun, mark } = clone(world, { 'pyproject.toml': toml });
    mkdirSync(join(world.root, 'bin'));
    symlinkSync(mark, join(world.root, 'bin', 'ssh'));
    world.env.PATH = `${join(world.root, 'bin')}:${world.env.PATH}`;
    for (const args of [['login'], ['status'], ['sync', 'lab']]) {
      const { code, stderr } = await world.sortie(['compat', 'cluv', ...args]);
      expect([code, stderr]).toEqual([2, expect.stringMatching(/clusters = "lab".*data_source/s)]);
    }
    expect(hasRun()).toBe(false);
    await world.json(['trust']);
    await world.sortie(['compat', 'cluv', 'login']);
    expect(hasRun()).toBe(true);
  });

  test("csub sends no key that only a cloned .env names, and scale-test runs no settings.py's program", async ({
    world,
    expect,
  }) => {
    const settings = 'SUBMIT_USING_KUBECTL = False\nRUNAI_CLI_PATH = "./mark"\n';
    const { hasRun } = clone(world, { '.env': WITH_KEY, 'settings.py': settings });
    world.env.KUBECONFIG = join(world.root, 'no-kubeconfig');
    world.commit();
    expect(await world.sortie(['compat', 'csub', '--dry'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/not trusted.*GITHUB_SSH_KEY_PATH.*RUNAI_SECRET_NAME/s),
    });
    const scaleTest = ['compat', 'scale-test', '-n', '1'];
    expect([(await world.sortie(scaleTest)).stderr, hasRun()]).toEqual([expect.stringContaining('not trusted'), false]);
    expect((await world.json(['trust'])).map(({ file }) => file)).toEqual(
      ['.env', 'settings.py'].map((name) => join(world.project, name)),
    );
    await world.sortie(scaleTest);
    expect(hasRun()).toBe(true);
  });
});

describe.concurrent('a home folder', () => {
  test('is never sent, even with a sortie.toml, and is not the project of a folder in it', async ({
    world,
    expect,
  }) => {
    world.env.HOME = world.project;
    expect((await world.sortie(['init'])).stderr).toContain('is your home folder');
    world.write({ 'sortie.toml': '', '.ssh/config': '', 'proj/a.py': '' });
    const run = ['run', '--dry-run', '--', 'true'];
    for (const cwd of [world.project, world.root, '/tmp', '/'])
      expect(await world.sortie(run, { cwd })).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('not a project'),
      });
    expect((await world.sortie(['login-run', 'local', '--', 'true'])).stderr).toContain('not a project');
    expect((await world.sortie(['sync', 'local'])).stderr).toContain('not a project');
    expect((await world.json(run, { cwd: join(world.project, 'proj') })).upload.paths).toEqual(['a.py']);
    expect((await world.sortie(['run', '--sync', 'none', '--dry-run', '--', 'true'])).code).toBe(0);
  });
});
