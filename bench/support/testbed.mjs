import { join } from 'node:path';

const TESTBED = join(import.meta.dirname, '../../testbed/testbed');

/** One of the variables that `testbed env` exports. */
export async function fromTestbed(workspace, name) {
  return (await workspace.run(['sh', '-c', `eval "$("$0" env)" && printf %s "$${name}"`, TESTBED])).stdout;
}
