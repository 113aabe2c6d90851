import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { treeOf } from '../support/tree.ts';
import { sh } from './jobs.ts';

export function settings(it) {
  it("runs a job table from the project's root, and a bare command in the subfolder", async ({
    world,
    expect,
    target,
  }) => {
    world.write({
      'sub/here': 'in sub\n',
      'sortie.toml': `
        [jobs.train]
        run = 'echo "$A $B $C $D" && cat sub/here'
        env = { A = "$HOME", B = "job", C = "job" }
        setup = 'export D="set up"'
        on_cluster.${target.name}.env = { B = "cluster" }`,
    });
    const inSub = { cwd: join(world.project, 'sub') };
    const table = await world.sortie(['run', 'train', '-e', 'C=flag'], inSub);
    expect(table).toMatchObject({ code: 0, stdout: '$HOME cluster flag set up\nin sub\n' });
    const bare = await world.json(['run', '--', 'cp', 'here', 'copy'], inSub);
    expect(world.output(bare.id, 'sub/copy')).toBe('in sub\n');
  });

  it('does not run the command after a failed setup', async ({ world, expect, configure }) => {
    configure({ setup: 'echo no such module; false' });
    const job = await world.json(['run', '--', 'touch', 'ran']);
    expect(job).toMatchObject({ state: 'failed', reason: 'setup', exitCode: 125 });
    expect(world.output(job.id, 'sortie.log')).toMatch(/no such module\n.*setup failed/);
    expect(world.outputs(job.id)).toEqual([]);
  });

  it('expands paths on the cluster, and names a variable that is missing', async ({ world, expect, configure }) => {
    configure({ env: { BASE: '/a b' }, paths: { CACHE: '$BASE/`id` $$x' } });
    expect((await world.sortie(['run', ...sh('echo "$CACHE"')])).stdout).toBe('/a b/`id` $x\n');
    configure({ paths: { CACHE: '$NOT_SET_THERE/x' } });
    const unset = await world.sortie(['run', '--', 'true']);
    expect(unset.code).toBe(125);
    expect(unset.stdout + unset.stderr).toContain('NOT_SET_THERE');
  });

  it(
    'makes links, and neither uploads nor pulls them',
    async ({ world, expect, target, configure }) => {
      const { path, clientPath } = target.lastingFolder(world);
      writeFileSync(join(clientPath, 'images'), 'remote\n');
      world.write({ 'in/data/images': 'local\n' });
      configure({ links: { 'in/data': path } });
      const job = await world.json(['run', ...sh('cat in/data/images; echo >in/data/index')]);
      expect(treeOf(job.outputDir)).toEqual({ 'sortie.log': 'remote\n' });
      expect(Object.keys(treeOf(clientPath))).toEqual(['images', 'index']);
    },
    ['lastingFolder'],
  );

  it('tells a job who it is and where to meet', async ({ world, expect, target }) => {
    world.write({ code: '' });
    const commit = world.commit();
    const { id } = await world.json(['run', '--', 'env']);
    const lines = world.output(id, 'sortie.log').matchAll(/^(\w+)=(.*)$/gm);
    const env = Object.fromEntries([...lines].map(([, name, value]) => [name, value]));
    expect(env).toMatchObject({
      SORTIE_JOB_ID: id,
      SORTIE_CLUSTER: target.name,
      SORTIE_ATTEMPT: '1',
      GIT_COMMIT: commit,
      MASTER_ADDR: expect.stringMatching(/./),
      MASTER_PORT: expect.stringMatching(/^\d{4,5}$/),
      NODE_RANK: '0',
      NNODES: '1',
      PET_NPROC_PER_NODE: '1',
    });
    for (const name of ['MASTER_ADDR', 'MASTER_PORT', 'NODE_RANK', 'NNODES'])
      expect(env[`PET_${name}`]).toBe(env[name]);
  });

  it('runs a --script under its own #! line, with its arguments', async ({ world, expect }) => {
    const lines = ['\ufeff#!/bin/sh -e', '#SBATCH --job-name=legacy', 'printf "[%s]" "$@"', '(exit 6)', 'echo too far'];
    world.write({ 'job.sbatch': lines.join('\r\n') });
    const job = await world.json(['run', '--script', 'job.sbatch', '--', 'a b', '', '$x']);
    expect(job).toMatchObject({ name: 'legacy', exitCode: 6 });
    expect(world.output(job.id, 'sortie.log')).toBe('[a b][][$x]');
  });
}
