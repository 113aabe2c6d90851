import { rmSync } from 'node:fs';
import { statesById } from '../contract/arrays.ts';
import { tally } from '../contract/experiments.ts';
import { fullClusterCase, noting, SWEEP, shardCase, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { submitShard } from '../support/shard.ts';
import { test } from '../support/site.ts';
import { fuseTarget, slurmTarget } from '../support/slurm-target.ts';
import { sshTarget } from '../support/ssh-target.ts';
import { admin } from '../support/testbed.ts';

const alpha = casesOn(slurmTarget('alpha'));
shardCases(alpha);
fullClusterCase(
  alpha,
  () => ({ sbatch: ['--hold'] }),
  async (id) => (await admin('alpha', 'squeue --noheader --states=PENDING -o %j')).includes(id),
);

shardCase(casesOn(fuseTarget('alpha')));
shardCases(casesOn(sshTarget('boxes', ['box1', 'box2'])));

/** How many tasks wait in each of a sweep's arrays. */
async function waitingIn(host: string, id: string): Promise<Record<string, number>> {
  const counts = {};
  for (const name of (await admin(host, 'squeue --noheader --array --states=PENDING -o %j')).split('\n'))
    if (name.startsWith(id)) counts[name.slice(id.length)] = (counts[name.slice(id.length)] ?? 0) + 1;
  return counts;
}

test.concurrent('cuts scattered tasks to MaxArraySize, and dequeues those that a client which died took back', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  site.shim('scancel', '[ ! -e $here/broken ] || exit 1; exec $real "$@"');
  const only = Array.from({ length: 150 }, (_, place) => 500 + 100 * place);
  const request = { sweep: SWEEP, sbatch: ['--hold'], command: ['echo', '{{n}}'] };
  const shard = await submitShard(world, only.join(','), request);
  expect(await shard.takeBack(only.slice(100, 140))).toEqual(only.slice(100, 140));
  expect(await waitingIn('beta', shard.id)).toEqual({ '.0-100': 100, '.101-149': 10 });
  site.write('broken');
  expect(await shard.takeBack(only.slice(1))).toEqual(only.slice(1));
  expect(await waitingIn('beta', shard.id)).toEqual({ '.0-100': 100, '.101-149': 10 });
  rmSync(site.path('broken'));
  expect((await shard.observe()).get(500).state).toBe('queued');
  expect(await waitingIn('beta', shard.id)).toEqual({ '.0-100': 1 });
});

test.concurrent('takes back tasks that a submit limit has held back, and sends the rest', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  // The testbed enforces no limits, so this stands in for MaxSubmitJobs=3.
  site.shim(
    'sbatch',
    `for word do case $word in --array=0-*) size=\${word#*=0-} size=$((\${size%\\%*} + 1)) ;; --job-name=*) name=\${word#*=} ;; esac; done
    [ $(($(/usr/bin/squeue -h -r -o %j | grep -c "^\${name%.*}") + size)) -gt 3 ] || exec $real "$@"
    echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1`,
  );
  const folder = { path: site.dir, clientPath: site.path('') };
  const shard = await submitShard(world, '1000-1019:2', { sweep: SWEEP, command: noting(folder, site.gate()) });
  const taken = [1008, 1014, 1016, 1018];
  expect(await shard.takeBackAndRecord(taken)).toEqual(taken);
  site.write('go');
  const states = statesById(await world.json(['wait', shard.id]));
  expect(Object.keys(states).filter((task) => states[task] !== 'succeeded')).toEqual(taken.map(String));
  expect(tally(folder).started).toEqual([1000, 1002, 1004, 1006, 1010, 1012]);
  expect(site.lines(`root/jobs/${shard.id}/arrays`).at(-1)).toMatch(/^\d+ 6 /);
});
