import { chmodSync, cpSync } from 'node:fs';
import { beforeAll, inject } from 'vitest';
import { checkoutFiles, pydanticBin, TRAINER } from '../support/maester.ts';
import { test } from '../support/site.ts';
import { until } from '../support/world.ts';

const FOLDER = "runs/5% o'clock/lr=1,b's|2";

let bin: string;
beforeAll(() => {
  bin = pydanticBin();
}, 600_000);

test('on a login node, a job runs with the settings of its submission, beside those of plain sbatch', async ({
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  cpSync(process.execPath, site.path('tools/node'));
  cpSync(inject('dist'), site.path('tools/dist'), { recursive: true });
  chmodSync(site.path('tools/dist'), 0o755);
  const files = checkoutFiles('stock');
  const config = files['maester/config.py'].replace('num_nodes: int = 1', 'num_nodes: int = 2');
  for (const [name, text] of Object.entries(files)) site.write(name, text);
  site.write('maester/config.py', config);
  site.write('templates/slurm.sh', files['templates/slurm.sh'].replace('\n', '\n#SBATCH --hold\n'));
  site.write('train.py', TRAINER);
  site.write(
    'train.sh',
    `python train.py "$1" | grep -o '"seq_len":[0-9]*'; echo "$SLURM_JOB_NAME $WORLD_SIZE $2 $MINE" >&2`,
  );
  site.write('run.toml', `job_name = "lr=1,b's|2"\ndata_parallel_shard_degree = 2`);
  const setup = `cd ${site.dir}; export HOME=$PWD PATH=${bin}:$PATH MINE=kept`;
  const onLoginNode = (line) => site.ssh(`${setup}; sortie() { tools/node -- tools/dist/sortie.cjs "$@"; }\n${line}`);
  const flags = `--config-file run.toml --dump-dir "runs/5% o'clock" --container '$(id) x.sif'`;
  const failing = (more) => onLoginNode(`sortie compat maester -y ${flags} ${more} 2>&1; echo "exit $?"`);

  expect(await failing('--partition none')).toMatch(/invalid partition.*Check partition.*exit 125\n$/s);

  const stdout = await onLoginNode(`yes | sortie compat maester ${flags}`);
  const nativeId = /^Submitted job (\d+)\n$(?!.)/ms.exec(stdout)?.[1];
  // As under sbatch, Slurm brings it back after a failed node.
  expect(await site.field({ nativeId }, 'Requeue')).toBe('1');
  site.write('maester/config.py', config.replace('seq_len: int = 512', 'seq_len: int = 64'));
  await onLoginNode(`scontrol release ${nativeId}`);
  const job = JSON.parse(await onLoginNode(`sortie wait "lr=1,b's|2" --json`));
  expect(job).toMatchObject({ nativeId, cluster: 'maester', state: 'succeeded' });
  const log = (name) => site.lines(`${FOLDER}/logs/${name}`).sort();
  const errors = [0, 1].map((rank) => `${rank}: lr=1,b's|2 2 $(id) x.sif kept`);
  const output = [0, 1].map((rank) => `${rank}: "seq_len":512`);
  expect([log(`${nativeId}.out`), log('latest.err')]).toEqual([output, errors]);

  const again = (await onLoginNode(`sbatch --parsable "${FOLDER}/slurm.sh"`)).trim();
  const refusal = await failing('--dry-run');
  await onLoginNode(`scontrol release ${again}`);
  expect(refusal).toMatch(new RegExp(`job ${again} is queued.*scancel ${again}\nexit 2\n$`, 's'));
  await until('the second job to end', async () => !(await site.admin(`squeue -h -j ${again}`)));
  expect([log(`${again}.out`), log('latest.err')]).toEqual([output, errors]);
});
