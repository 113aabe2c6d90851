import { sh, test } from '../support/site.ts';

test('the next attempt of a job goes where there is room, with the files and the log of the last', async ({
  world,
  siteOn,
  expect,
}) => {
  const clusters = {};
  world.use = (name, cluster) => world.configure({ clusters: Object.assign(clusters, { [name]: cluster }) });
  for (const host of ['alpha', 'beta']) siteOn(host);
  // Whichever cluster is first, the hold keeps the next attempt from starting there.
  const first = 'echo saved >ckpt; scontrol hold "$SLURM_JOB_ID"; exit 1';
  const command = sh(`echo "on $SORTIE_CLUSTER"; [ -e ckpt ] || { ${first}; }; echo "$SORTIE_ATTEMPT" >>ckpt`);
  const job = await world.json(['run', '--on', 'alpha,beta', '--requeue', '--retries', '1', ...command]);
  const [from, to] = job.cluster === 'beta' ? ['alpha', 'beta'] : ['beta', 'alpha'];
  expect([job.exitCode, world.output(job.id, 'sortie.log'), world.output(job.id, 'ckpt')]).toEqual([
    0,
    `on ${from}\nsortie: attempt 2\non ${to}\n`,
    'saved\n2\n',
  ]);
});
