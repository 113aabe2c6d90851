import { isSetback, usageError } from '../../errors.ts';
import { type ConfigTables, configuration, connected, findPlaces } from '../../index.ts';
import { requireOwnFile } from '../../system/ownership.ts';
import { suggestion } from '../../text/suggest.ts';
import type { Invocation, Screen } from '../front-end.ts';
import { pauseOf, pauseText } from './disabled.ts';
import { requireTrusted } from './guards.ts';
import { clusterHere, type Layout, layoutOf } from './layout.ts';
import { nearestPyproject, settingsFileFor } from './pyproject.ts';
import { type ClusterSettings, readSettings, type Settings } from './settings.ts';
import { accessTables, projectKeys } from './tables.ts';

export interface Loudness {
  quiet?: boolean;
  verbose?: boolean;
}

/** The cluv project that a command works on. */
export class Project {
  readonly settings: Settings;
  /** For the library, with cluv's clusters in its configuration. */
  readonly options: Invocation['options'] & { config: ConfigTables };
  /** The cluster that this machine belongs to. */
  readonly here: string | undefined;
  readonly screen: Screen;
  readonly loudness: Loudness;

  constructor({ options, screen }: Invocation, loudness: Loudness) {
    const file = nearestPyproject(findPlaces(options).cwd);
    if (!file) throw usageError(`There is no pyproject.toml in ${options.cwd} or above it.`, 'Change to your project.');
    requireOwnFile(file);
    this.settings = readSettings(settingsFileFor(file, options.env), options.env, file);
    this.screen = screen;
    this.loudness = loudness;
    this.here = clusterHere(options.env);
    const where = { ...options, project: this.settings.folder };
    const clusters: ConfigTables['clusters'] = accessTables(this.settings, where);
    for (const cluster of this.settings.clusters.values()) {
      const access = clusters[cluster.name];
      const isHere = cluster.name === this.here && access?.type === 'slurm';
      const { links } = layoutOf(this.settings, cluster, options.env);
      clusters[cluster.name] = { ...access, links, login_nodes: isHere ? ['*'] : undefined };
    }
    this.options = { ...where, config: { defaults: projectKeys(this.settings), clusters } };
  }

  /** cluv reports on stdout. */
  tell(line: string): void {
    if (!this.loudness.quiet) this.screen.print(`${line}\n`);
  }

  warn(text: string): void {
    this.options.onNote?.(text);
  }

  layout(cluster: ClusterSettings): Layout {
    return layoutOf(this.settings, cluster, this.options.env);
  }

  /** sortie's own configuration may give a cluster's name to a folder of this machine. */
  isSlurm({ name }: ClusterSettings): boolean {
    return this.options.config.clusters?.[name]?.type === 'slurm';
  }

  cluster(name: string): ClusterSettings {
    const found = this.settings.clusters.get(name);
    if (found) return found;
    const names = [...this.settings.clusters.keys()];
    throw usageError(
      `${this.settings.file} has no cluster ${JSON.stringify(name)}.`,
      names.length ? suggestion(name, names, 'clusters') : `Add [tool.cluv.clusters.${name}].`,
    );
  }

  /** The one cluster that a command cannot do without. */
  enabledCluster(name: string): ClusterSettings {
    const cluster = this.cluster(name);
    const pause = pauseOf(name, this);
    if (pause) throw usageError(pauseText(name, pause), `To use it: cluv enable ${name}`);
    return cluster;
  }

  /** Those named, or else all, without the disabled ones. */
  enabledClusters(words: string[]): ClusterSettings[] {
    if (!words.length) requireTrusted(this.settings, this.options, 'hosts');
    const configured = configuration(this.options).clusters;
    const names = words.length
      ? [...new Set(words.flatMap((word) => word.split(',')).filter(Boolean))]
      : [...this.settings.clusters.keys()].filter((name) => configured.get(name)?.isEnabled);
    const enabled = names
      .map((name) => this.cluster(name))
      .filter(({ name }) => {
        const pause = pauseOf(name, this);
        if (pause) this.warn(pauseText(name, pause));
        return !pause;
      });
    if (enabled.length) return enabled;
    throw usageError('No cluster is enabled.', 'Run `cluv enable CLUSTER`, or add a [tool.cluv.clusters.NAME] table.');
  }

  /** The enabled clusters with an open connection. Where there is none, all of them. */
  async connectedClusters(): Promise<ClusterSettings[]> {
    const enabled = this.enabledClusters([]);
    const open = await connected(namesOf(enabled), this.options);
    const closed = namesOf(enabled).filter((name) => !open.includes(name));
    if (!open.length) return enabled;
    if (closed.length) this.warn(`Not connected, and so left out: ${closed.join(', ')}. \`cluv login\` connects.`);
    return enabled.filter(({ name }) => open.includes(name));
  }

  /** Works on all at once, and gives what each of those that did not fail came to. It throws if all failed. */
  async onEach<Item, T>(items: Item[], work: (item: Item) => Promise<T>): Promise<T[]> {
    const results = await Promise.allSettled(items.map(work));
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
    const fatal = errors.find((error) => !isSetback(error));
    if (fatal) throw fatal;
    const last = errors.length === items.length ? errors.pop() : undefined;
    for (const error of errors) this.complain(error);
    if (last) throw last;
    return results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  }

  complain({ message, hint }: { message: string; hint?: string }): void {
    this.warn(hint ? `${message}\n${hint}` : message);
  }
}

export function namesOf(clusters: ClusterSettings[]): string[] {
  return clusters.map(({ name }) => name);
}
