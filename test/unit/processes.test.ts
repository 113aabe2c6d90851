import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../src/system/processes.ts';
import { test } from '../support/folder.ts';

test('a program is not installed, whatever else is wrong with the PATH', async ({ folder, expect }) => {
  writeFileSync(join(folder, 'tool'), '', { mode: 0o644 });
  for (const PATH of [join(folder, 'absent'), folder, join(folder, 'tool')]) {
    expect(await runProgram('tool', [], { env: { PATH } })).toBeUndefined();
  }
});
