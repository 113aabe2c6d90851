import { readdirSync, statSync } from 'node:fs';
import { afterAll } from 'vitest';
import { secrets } from '../contract/secrets.ts';
import { casesOn } from '../support/cases.ts';
import { kubectl, unique } from '../support/kube-admin.ts';
import { kubeTarget } from '../support/kube-target.ts';
import { ends, HELD, sh, test } from '../support/site.ts';
import { slurmTarget } from '../support/slurm-target.ts';
import { admin, hostPath } from '../support/testbed.ts';

const stored = unique('tokens');
afterAll(() => kubectl(['delete', '-n', 'research', 'secret', stored, '--ignore-not-found']));

secrets(casesOn(slurmTarget('alpha')), ({ nativeId }) =>
  admin('alpha', `scontrol write batch_script ${nativeId} - && scontrol show job ${nativeId}`),
);
secrets(
  casesOn(kubeTarget('kube', {})),
  ({ id }) => kubectl(['get', '-n', 'research', 'jobs,pods', '-l', `sortie/id=${id}`, '-o', 'yaml']),
  stored,
);

function secretModes({ remoteDir }) {
  const names = readdirSync(hostPath('alpha', remoteDir)).filter((name) => name.startsWith('secrets'));
  return names.map((name) => (statSync(hostPath('alpha', `${remoteDir}/${name}`)).mode & 0o777).toString(8));
}

const ENDINGS = {
  'ends by itself': [[], ({ site }) => site.write('go')],
  'is cancelled while queued': [[HELD], ({ world, job }) => world.sortie(['cancel', job.id])],
  'is cancelled with scancel while queued': [[HELD], ({ site, job }) => site.admin(`scancel ${job.nativeId}`)],
  'is killed': [[], ({ site, job }) => site.admin(`scancel --full --signal=KILL ${job.nativeId}`)],
};

for (const [title, [flags, end]] of Object.entries<[string[], (context) => unknown]>(ENDINGS)) {
  test.concurrent(`on Slurm, secrets are private, and go when the job ${title}`, async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha', { disk_lag: '0s' });
    const args = ['run', '-d', '--secret', 'TOKEN', ...flags, ...sh(`touch ${site.dir}/up; ${site.gate()}`)];
    const job = await world.json(args, { env: { TOKEN: 'value' } });
    if (!flags.length) await site.appears('up');
    expect(secretModes(job)).toEqual(flags.length ? ['600'] : ['600', '600']);
    await end({ world, site, job });
    await ends(world, job.id);
    expect(secretModes(job)).toEqual([]);
  });
}
