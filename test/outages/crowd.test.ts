import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BOTH, sh, test } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';

for (const host of BOTH) {
  test(`S5 twenty runs at once on ${host} share one login`, async ({ world, siteOn, expect }) => {
    siteOn(host);
    world.write({ 'in.txt': 'hi\n' });
    const logins = () =>
      readFileSync(join(testbedEnv.TESTBED_STATE, host, 'log/sshd'), 'utf8').split('Accepted ').length;
    const before = logins();
    const numbers = Array.from({ length: 20 }, (_, index) => index);
    const runs = await Promise.all(
      numbers.map((n) => world.sortie(['run', '-n', `n${n}`, ...sh(`cat in.txt; echo ${n} >out.txt`)])),
    );
    expect(runs).toMatchObject(numbers.map(() => ({ code: 0, stdout: 'hi\n' })));
    const outputs = (await world.json(['ls'])).map(({ id, name }) => [`n${world.output(id, 'out.txt')}`, `${name}\n`]);
    expect(outputs.filter(([made, expected]) => made === expected)).toHaveLength(20);
    expect(logins() - before).toBe(1);
  });
}
