import { chmodSync, cpSync } from 'node:fs';
import { inject } from 'vitest';
import { SLURM_TEMPLATE } from '../fixtures/maester-template.ts';
import { test } from '../support/site.ts';
import { until } from '../support/world.ts';

const DUMP_DIR = "runs/5% o'clock";

test('on a login node with no configuration, a job is sent, and plain sbatch runs its script again', async ({
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  cpSync(process.execPath, site.path('tools/node'));
  cpSync(inject('dist'), site.path('tools/dist'), { recursive: true });
  chmodSync(site.path('tools/dist'), 0o755);
  site.write('templates/slurm.sh', SLURM_TEMPLATE);
  site.write('train.sh', 'grep seq_len "$1/config.json"; echo "$SLURM_JOB_NAME $WORLD_SIZE $2" >&2');
  site.write('run.toml', 'job_name = "tiny"\npartition = "main"\ntime = "5"\ndata_parallel_shard_degree = 2');
  site.write('data/toy/part');
  const onLoginNode = (line) =>
    site.ssh(`cd ${site.dir}; export HOME=$PWD; sortie() { tools/node -- tools/dist/sortie.cjs "$@"; }\n${line}`);
  const flags = `--config-file run.toml --num-nodes 2 --dump-dir "${DUMP_DIR}" --container '$(id) x.sif'`;

  const refused = await onLoginNode(`sortie compat maester -y ${flags} --partition none 2>&1; echo "exit $?"`);
  expect(refused).toMatch(/invalid partition.*Check partition.*exit 125/s);

  const stdout = await onLoginNode(`yes | SUBMIT_SEQ_LEN=64 sortie compat maester ${flags}`);
  const nativeId = /^Submitted job (\d+)\n$(?!.)/ms.exec(stdout)?.[1];
  const job = JSON.parse(await onLoginNode('sortie wait tiny --json'));
  expect(job).toMatchObject({ nativeId, name: 'tiny', cluster: 'maester', state: 'succeeded' });
  const log = (name) => site.lines(`${DUMP_DIR}/tiny/logs/${name}`).sort();
  const errors = [0, 1].map((rank) => `${rank}: tiny 2 $(id) x.sif`);
  const output = [0, 1].map((rank) => `${rank}:   "seq_len": 64`);
  expect([log(`${nativeId}.out`), log('latest.err')]).toEqual([output, errors]);

  const again = (await onLoginNode(`sbatch --parsable "${DUMP_DIR}/tiny/slurm.sh"`)).trim();
  await until('the second job to end', async () => !(await site.admin(`squeue -h -j ${again}`)));
  expect([log(`${again}.out`), log('latest.err')]).toEqual([output, errors]);
});
