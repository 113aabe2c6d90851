import { existsSync } from 'node:fs';
import { test as kubeTest } from '../support/kube-site.ts';
import { BOTH, test } from '../support/site.ts';

const validated = async (world, ...args) =>
  (await world.json(['run', '--validate-only', ...args, '--', 'true'])).places[0];

for (const alias of BOTH) {
  test.concurrent(`${alias} judges a job and its paths, and nothing is made`, async ({ world, siteOn, expect }) => {
    const site = siteOn(alias);
    expect(await validated(world, '--must-exist', '$SCRATCH', '--sweep', 'a=1,2')).toMatchObject({
      problems: [],
      unchecked: [],
    });
    expect((await validated(world, '--must-exist', '$NOT_SET/etc', '--queue', 'nope')).problems).toMatchObject([
      { check: 'paths', message: expect.stringContaining('$NOT_SET/etc') },
      { check: 'scheduler', message: expect.stringMatching(/invalid partition/i) },
    ]);
    expect(existsSync(site.path('root'))).toBe(false);
  });
}

kubeTest.concurrent(
  'Kubernetes judges a job, and looks for paths from a workspace',
  async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({});
    expect(await validated(world, '--must-exist', '/etc')).toMatchObject({
      problems: [],
      unchecked: [{ check: 'paths' }],
    });
    kube.configure({ workspace: 'workspace', patch: { spec: { parallelism: -1 } } });
    expect((await validated(world, '--must-exist', '/etc', '--must-exist', '/nope')).problems).toMatchObject([
      { check: 'paths', message: expect.stringContaining('/nope') },
      { check: 'scheduler', message: expect.stringContaining('parallelism') },
    ]);
  },
);
