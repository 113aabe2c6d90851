import { chmodSync, cpSync } from 'node:fs';
import { stringify } from 'smol-toml';
import { inject } from 'vitest';
import { test } from '../support/site.ts';
import { slurmCluster } from '../support/testbed.ts';

/** Installs sortie on the host, and gives shell text after which `sortie` runs there. Its `ssh` cannot log in. */
function install(site, cluster) {
  cpSync(process.execPath, site.path('tools/node'));
  cpSync(inject('dist'), site.path('tools/dist'), { recursive: true });
  chmodSync(site.path('tools/dist'), 0o755);
  site.write('tools/sortie', `#!/bin/sh\nexec ${site.dir}/tools/node -- ${site.dir}/tools/dist/sortie.cjs "$@"\n`);
  site.write('tools/ssh', '#!/bin/sh\ncase " $* " in *" -G "*) exec /usr/bin/ssh "$@" ;; esac\nexit 255\n');
  site.write('config.toml', stringify({ clusters: cluster }));
  return `export PATH=${site.dir}/tools:$PATH SORTIE_HOME=${site.dir}/state SORTIE_CONFIG=${site.dir}/config.toml
    mkdir ${site.dir}/project && cd ${site.dir}/project && echo hi >in.txt\n`;
}

test.concurrent('S9 on the login node Slurm is called without ssh', async ({ siteOn, expect }) => {
  const site = siteOn('alpha');
  // The root lies inside the project, as when sortie is run from the home folder.
  const root = `${site.dir.replace('/scratch/ada', '$SCRATCH')}/project/root`;
  const clusters = {
    plain: { type: 'slurm', root },
    laptop: slurmCluster('alpha', { root }),
    named: slurmCluster('alpha-2fa', { root, login_nodes: ['alph*'], ssh_config: '/Users/ada/.ssh/config' }),
  };
  const runs = Object.keys(clusters).map(
    (name) => `sortie run --on ${name} -- sh -c 'ls; cp in.txt out.txt' </dev/null`,
  );
  const stdout = await site.ssh(`${install(site, clusters)}${runs.join(' &&\n')} && cat sortie-runs/*/out.txt`);
  expect(stdout).toBe('in.txt\n'.repeat(3) + 'hi\n'.repeat(3));
});

test.concurrent("B4 a job sent from inside another has none of the outer one's settings", async ({
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const names = ['SLURM_CPUS_PER_TASK', 'SLURM_MEM_PER_NODE', 'SLURM_CPU_BIND', 'CUDA_VISIBLE_DEVICES'];
  site.write('inner.sh', `#!/bin/sh\necho ${names.map((name) => `\${${name}:-none}`).join(' ')}\nsrun nproc\n`);
  site.write('tools/sbatch', `#!/bin/sh\necho "$SLURM_CONF" >${site.dir}/conf\nexec /usr/bin/sbatch "$@"\n`);
  const stdout = await site.ssh(`${install(site, { here: { type: 'slurm', root: `${site.dir}/root` } })}
    cp /etc/slurm/slurm.conf ..
    srun -c 3 --mem=700 --gres=gpu:1 env SLURM_CONF=${site.dir}/slurm.conf sortie run --on here --script ../inner.sh </dev/null`);
  expect(stdout).toMatch(/^none none none none\n[1-9]\d*\n$/);
  expect(site.lines('conf')).toEqual([`${site.dir}/slurm.conf`]);
});

test.concurrent('an attempt that a later command submits has the variables of the first', async ({
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.write('tools/scontrol', '#!/bin/sh\necho "Access/permission denied" >&2; exit 1\n');
  const line = `echo "$SORTIE_ATTEMPT $MINE \${OTHER-none}" >>seen; [ $SORTIE_ATTEMPT = 2 ]`;
  const stdout = await site.ssh(`${install(site, { here: { type: 'slurm', root: `${site.dir}/root`, poll: '1s' } })}
    id=$(MINE=first sortie run -d --on here --retries 1 -- sh -c '${line}' </dev/null)
    MINE=second OTHER=leaked sortie wait $id </dev/null >/dev/null && cat sortie-runs/*/seen`);
  expect(stdout).toBe('1 first none\n2 first none\n');
});
