// `run -d` on the login node, against a Python program that submits the same held job with submitit.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { useSlurm } from '../support/slurm.mjs';
import { HELD_JOB } from '../support/tree.mjs';
import { COMMAND } from '../support/workspace.mjs';

const PEER = 'submitit==1.5.3';

const program = (name) => `import submitit
executor = submitit.SlurmExecutor(folder='../submitit')
executor.update_parameters(job_name='${name}', additional_parameters={'hold': True})
print(executor.submit(submitit.helpers.CommandFunction(['true'])).job_id)
`;

async function setUp(workspace) {
  const { folder, seenHere, name, remote } = await useSlurm(workspace);

  // What this machine's user writes there, the cluster's cannot remove.
  workspace.onDispose(async () => rmSync(seenHere, { recursive: true }));
  // The login node reaches no package index, so this machine fetches the peer for it.
  await workspace.run(['python3', '-m', 'pip', 'install', '--quiet', '--target', join(seenHere, 'fetched'), PEER]);
  // The user's own copy, in which Python can keep its compiled files.
  await remote(`cd ${folder} && mkdir project && cp -r fetched peer`);
  cpSync(process.execPath, join(seenHere, 'bin/node'));
  cpSync(dirname(COMMAND), join(seenHere, 'dist'), { recursive: true });
  writeFileSync(join(seenHere, 'project/submit.py'), program(name));
  writeFileSync(
    join(seenHere, 'config.toml'),
    `defaults.on = "here"\nclusters.here = { type = "slurm", root = "${folder}/root" }\n`,
  );

  const variables = `PATH=${folder}/bin:$PATH SORTIE_HOME=${folder}/state SORTIE_CONFIG=${folder}/config.toml PYTHONPATH=${folder}/peer`;
  const there = (line) => remote(`export ${variables} && cd ${folder}/project && ${line}`);
  const timed = (line) => async () =>
    Number((await there(`began=$(date +%s%N) && ${line} >>../ids && echo $(($(date +%s%N) - began))`)).stdout) / 1e6;
  workspace.onDispose(() => there(`../dist/sortie.cjs cancel $(grep ^project ../ids)`));
  return { sortie: timed(`../dist/sortie.cjs ${HELD_JOB.join(' ')}`), baseline: timed('/usr/bin/python3 submit.py') };
}

export default { unit: 'ms', target: { ratio: 1 }, rounds: 30, warmUps: 3, setUp };
