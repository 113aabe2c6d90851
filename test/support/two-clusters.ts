import { readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { KubeSite } from './kube-site.ts';
import { test as base, type Site } from './site.ts';

interface Clusters {
  /** Adds a Slurm host to the world's clusters, under its alias. */
  slurm(alias: string, settings?: object): Site;
  /** Adds Kubernetes, as `kube`. */
  kube(settings?: object): KubeSite;
}

/** `clusters.slurm('alpha')` and `clusters.kube()` give a world several clusters, and no default one. */
export const test = base.extend<{ clusters: Clusters }>({
  clusters: async ({ world, siteOn }, use) => {
    const tables = {};
    const kubes: KubeSite[] = [];
    const add = <T>(site: T): T => {
      world.configure({ clusters: Object.assign(tables, parse(readFileSync(world.configFile, 'utf8')).clusters) });
      return site;
    };
    await use({
      slurm: (alias, settings) => add(siteOn(alias, settings)),
      kube: (settings) => add(kubes[kubes.push(new KubeSite(world, settings)) - 1]),
    });
    for (const kube of kubes) await kube.dispose();
  },
});
