// The calls of Slurm's commands while `ls --watch` shows 500 jobs, against those while it shows one.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { useSlurm } from '../support/slurm.mjs';
import { COMMAND, Workspace } from '../support/workspace.mjs';

/** Midway between two queries, at the default interval of 10 s. */
const WATCH_SECONDS = 26;

const submitter = (count) => `import { submit } from ${JSON.stringify(join(dirname(COMMAND), 'index.js'))};
for (let n = 0; n < ${count}; n++) await submit({ command: ['true'], sbatch: ['--hold'] });`;

async function side(workspace, count) {
  const { cluster, folder, seenHere, remote } = await useSlurm(workspace);
  const calls = join(seenHere, 'calls');
  await remote(`cd ${folder} && mkdir bin && touch calls`);
  for (const name of ['squeue', 'sacct', 'scontrol', 'sinfo'])
    writeFileSync(join(seenHere, 'bin', name), `#!/bin/sh\necho >>${folder}/calls\nexec /usr/bin/${name} "$@"\n`, {
      mode: 0o755,
    });
  const alpha = { ...cluster, login_setup: `PATH=${folder}/bin:$PATH` };
  workspace.configure({ defaults: { on: 'alpha' }, clusters: { alpha } });
  await workspace.run(['node', '--input-type=module', '-e', submitter(count)]);
  return async () => {
    writeFileSync(calls, '');
    const { stdout } = await workspace.run([
      'sh',
      '-c',
      `timeout -s INT ${WATCH_SECONDS} "$0" ls --watch --json; true`,
      COMMAND,
    ]);
    assert.equal(JSON.parse(stdout).filter(({ state, stale }) => state === 'queued' && !stale).length, count);
    return readFileSync(calls).length;
  };
}

async function setUp(many) {
  const one = new Workspace();
  many.onDispose(() => one.dispose());
  return { sortie: await side(many, 500), baseline: await side(one, 1) };
}

export default { unit: 'calls', target: { ratio: 1 }, rounds: 1, warmUps: 0, setUp };
