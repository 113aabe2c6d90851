import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { sh } from '../contract/jobs.ts';
import { casesOn } from '../support/cases.ts';
import { kubeCluster } from '../support/kube-admin.ts';
import { runaiTarget } from '../support/runai-target.ts';
import { sshCluster } from '../support/ssh-target.ts';

const TARGETS = [
  runaiTarget('api'),
  runaiTarget('v2'),
  { name: 'lab', cluster: () => sshCluster(['box1', 'box2']) },
  { name: 'kube', cluster: () => kubeCluster() },
];

for (const target of TARGETS) {
  const it = casesOn(target as never);

  it('takes a job from this machine, and gives a sweep back', async ({ world, expect }) => {
    const config = parse(readFileSync(world.configFile, 'utf8'));
    const here = { type: 'local', root: join(world.root, 'here') };
    world.configure({ ...config, clusters: { ...(config.clusters as object), here } });
    const first = await world.json(['run', '--on', 'here', ...sh('echo 1 >steps')]);
    const fork = ['--on', target.name, '--sweep', 'n=5,6', ...sh('echo {{n}} >>steps')];
    const sweep = await world.json(['resume', first.id, '-d', ...fork]);
    const near = await world.submit(['--from', sweep.id, ...sh('cat "$SORTIE_FROM"/*/steps')]);
    const far = await world.submit(['--on', 'here', '--from', sweep.id, ...sh('cat "$SORTIE_FROM"/*/steps')]);
    for (const id of [near, far]) {
      expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
      expect(world.output(id, 'sortie.log')).toBe('1\n5\n1\n6\n');
    }
    await world.json(['gc', '--force']);
  });
}
