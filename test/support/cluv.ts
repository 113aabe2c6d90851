import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { slurmCluster } from './testbed.ts';

export const HEADER = '#!/bin/bash\n#SBATCH --time=5\n#SBATCH --mem=200M\n';

/** Commits a project with these settings, and gives the command. Its checkout on a host is in that host's site. */
export function cluvIn(world, sites, { clusters = {}, ...settings } = {}, more = {}) {
  const tables = sites.map(({ alias, dir }) => [alias, { project_dir: `${dir}/demo`, ...clusters[alias] }]);
  const cluv = { ...settings, clusters: Object.fromEntries(tables) };
  world.write({
    'pyproject.toml': stringify({ ...more, tool: { ...more.tool, cluv } }),
    'job.sh': `${HEADER}"$@"\n`,
  });
  world.commit();
  return cluvOf(world);
}

/** The command, with a cache of the test's own. */
export function cluvOf(world, options = {}) {
  world.env.XDG_CACHE_HOME = join(world.root, 'cache');
  return (...args) => world.sortie(['compat', 'cluv', ...args], options);
}

/** Both hosts, with cluv's names for them in the user's own configuration. */
export function bothSites(world, siteOn) {
  const [alpha, beta] = [siteOn('alpha'), siteOn('beta')];
  const tableOf = ({ alias, dir }) =>
    slurmCluster(alias, { root: `${dir}/root`, login_setup: `PATH=${dir}/bin:$PATH` });
  return {
    alpha,
    beta,
    configure: () => world.configure({ clusters: { alpha: tableOf(alpha), beta: tableOf(beta) } }),
  };
}

/** The job that a `submit` has just made. */
export async function submitted(world, running) {
  const { code, stdout, stderr } = await running;
  const id = /sortie logs -f (\S+)`/.exec(stdout)?.[1];
  if (code !== 0 || !id) throw new Error(`cluv submit ended with ${code}:\n${stdout}${stderr}`);
  return { ...(await world.json(['status', id])), stderr };
}

/** The lines of a job's whole log that start with `=`, or all of it if the job fails. */
export async function resultOf(world, { id }) {
  const { stdout } = await world.sortie(['logs', '-f', id]);
  const { state } = await world.json(['wait', id]);
  return state === 'succeeded' ? stdout.match(/(?<=^= ).*/gm) : `${state}:\n${stdout}`;
}
