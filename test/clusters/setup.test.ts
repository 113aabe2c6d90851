import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { BOTH, test } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';

test.concurrent('init adds each host once, with its root on scratch', async ({ world, expect }) => {
  const sshConfig = testbedEnv.TESTBED_SSH_CONFIG;
  for (const hosts of [['alpha'], BOTH]) await world.json(['init', '--ssh-config', sshConfig, ...hosts]);
  const table = (ssh) => ({ type: 'slurm', ssh, ssh_config: sshConfig, root: '$SCRATCH/sortie' });
  expect(parse(readFileSync(world.configFile, 'utf8')).clusters).toEqual({
    alpha: table('alpha'),
    beta: table('beta'),
  });
  expect(readdirSync(world.project)).toEqual([]);

  const { code, stdout } = await world.sortie(['check']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/alpha .* with accounting.*a100.*beta .* without accounting.*h100/s);
  expect(stdout).not.toContain('warning');
});

test.concurrent('check warns of a root in the home, and proposes scratch', async ({ world, siteOn, expect }) => {
  siteOn('beta', { root: '~/.sortie' });
  const [{ ok, findings }] = await world.json(['check']);
  expect(ok).toBe(true);
  expect(findings.filter(({ level }) => level !== 'ok')).toMatchObject([
    {
      level: 'warning',
      message: expect.stringContaining('/home/ada/.sortie'),
      hint: expect.stringContaining('$SCRATCH/sortie'),
    },
  ]);
});
