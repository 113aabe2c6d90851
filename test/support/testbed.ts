import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';

const COMMAND = join(import.meta.dirname, '../../testbed/testbed');

/** What `testbed env` exports. */
export const testbedEnv = JSON.parse(
  execFileSync('sh', ['-c', 'eval "$("$0" env)" && "$1" -p "JSON.stringify(process.env)"', COMMAND, process.execPath], {
    encoding: 'utf8',
  }),
);

/** Runs a verb of the testbed, such as `testbed('cut', 'beta')`. */
export async function testbed(...args) {
  return (await promisify(execFile)(COMMAND, args)).stdout;
}

/** Runs a shell line on a host as its administrator. */
export function admin(host, line) {
  return testbed('root', host, 'sh', '-c', line);
}

/** Where the client sees a file of a host's `/home` or `/scratch`. */
export function hostPath(host, path) {
  return join(testbedEnv.TESTBED_STATE, host, 'fs', path);
}

/** A cluster's table for an ssh alias of the testbed, with a root that no other test shares. */
export function slurmCluster(alias, settings = {}) {
  const root = `$SCRATCH/test-${randomBytes(4).toString('hex')}`;
  return { type: 'slurm', ssh: alias, ssh_config: testbedEnv.TESTBED_SSH_CONFIG, root, poll: '1s', ...settings };
}
