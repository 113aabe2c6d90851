import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubeCluster, rootPathOf } from '../support/kube-admin.ts';
import { test } from '../support/race-track.ts';
import { treeOf } from '../support/tree.ts';

test('copies a folder from one cluster to the next, through a workspace, and home', async ({
  world,
  track,
  expect,
}) => {
  const kube = kubeCluster({ workspace: 'workspace' });
  world.use('kube', kube);
  const large = randomBytes(17 * 1024 ** 2);
  world.write({ 'from/large': large, "from/it's/new\nline": 'odd' });
  const way = [
    'from',
    `alpha:${track.alpha.dir}/data`,
    `beta:${track.beta.dir}/data`,
    `kube:${kube.root}/data`,
    'back',
  ];
  for (const [at, target] of way.slice(1).entries())
    expect(await world.json(['copy', way[at], target])).toMatchObject({
      files: ["it's/new\nline", 'large'],
      problems: [],
    });
  for (const folder of [join(rootPathOf(kube), 'data'), join(world.project, 'back')]) {
    expect(readFileSync(join(folder, 'large')).equals(large)).toBe(true);
    expect(treeOf(join(folder, "it's"))).toEqual({ 'new\nline': 'odd' });
  }
});
