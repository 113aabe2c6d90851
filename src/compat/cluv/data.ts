import { symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { usageError } from '../../errors.ts';
import { type CopyOptions, configuration, copy, findPlaces, resolvePaths } from '../../index.ts';
import { shortHash } from '../../model/id.ts';
import { makeFolder } from '../../system/folders.ts';
import { isPresent } from '../../system/local-paths.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { expand } from '../../text/shell-words.ts';
import { noteState } from './cache.ts';
import type { Checkout } from './checkout.ts';
import { requireTrusted } from './guards.ts';
import type { Project } from './project.ts';
import type { ClusterSettings } from './settings.ts';

const NOT_DATA = ['.git', '.git.bak', '.datalad'];

/** One command's copies: datasets out to the clusters, and results back. */
export class DataSync {
  /** Whether some file could not be copied. */
  isIncomplete = false;
  private readonly project: Project;
  private readonly options: CopyOptions;
  private readonly sendsDatasets: boolean;
  private datasetsHere: Promise<string> | undefined;

  /** `mayPrompt` is for clusters that the user named. */
  constructor(project: Project, { syncDatasets, mayPrompt }: { syncDatasets: boolean; mayPrompt: boolean }) {
    requireTrusted(project.settings, project.options, 'files');
    // `cluv sync` runs the project's `setup`, and must be refused before it copies anything.
    configuration({ ...project.options, forCommand: true });
    this.project = project;
    this.options = { ...project.options, interactive: mayPrompt && project.options.interactive };
    this.sendsDatasets = syncDatasets;
    const { dataSource, clusters, file } = project.settings;
    const placeless = [...clusters.values()].find(
      ({ name, datasetsPath }) => !datasetsPath && name !== dataSource?.cluster,
    );
    if (!syncDatasets || !dataSource) return;
    if (placeless)
      throw usageError(`${file} has a data_source, and no datasets_path for ${placeless.name}.`, 'Add one.');
    if (!dataSource.cluster && !this.localPath(dataSource.path))
      throw usageError(
        `data_source is ${dataSource.path}, and a variable in that is not set here.`,
        'Set it in [tool.cluv.local] env.',
      );
  }

  async sync(cluster: ClusterSettings, { seenAt }: Checkout): Promise<void> {
    const { results, datasets, links } = this.project.layout(cluster);
    // A job does not start with a link that leads nowhere.
    await resolvePaths(cluster.name, [], { ...this.options, create: Object.values(links) });
    if (results && cluster.name !== this.project.here) {
      const isWhole = await this.copy(`${cluster.name}: fetched`, `${cluster.name}:${results}`, this.resultsHere(), []);
      if (isWhole) await noteState(this.project, cluster.name, { last_fetch_watermark: seenAt });
    }
    const source = this.project.settings.dataSource;
    if (!this.sendsDatasets || !source || source.cluster === cluster.name) return;
    this.datasetsHere ??= this.fetchDatasets(source);
    await this.copy(`${cluster.name}: sent`, await this.datasetsHere, `${cluster.name}:${datasets}`, NOT_DATA);
  }

  /** Where `results_path` means nothing here, the results go to a real folder in place of the link. */
  resultsFolder(): string {
    return this.localPath(this.settingsHere().resultsPath) ?? this.resultsLink();
  }

  private resultsLink(): string {
    return resolve(this.project.settings.folder, this.project.layout(this.settingsHere()).resultsLink);
  }

  private resultsHere(): string {
    const [folder, link] = [this.resultsFolder(), this.resultsLink()];
    makeFolder(folder);
    makeFolder(dirname(link));
    if (!isPresent(link)) symlinkSync(folder, link);
    return folder;
  }

  private async fetchDatasets({ cluster, path }: { cluster?: string; path: string }): Promise<string> {
    const source = !cluster || cluster === this.project.here ? this.localPath(path) : undefined;
    if (source) return source;
    const cache = join(findPlaces(this.options).home, 'compat', 'cluv', `datasets-${shortHash(cluster, path)}`);
    const folder = this.localPath(this.settingsHere().datasetsPath) ?? cache;
    await this.copy(`${cluster}: fetched`, `${cluster}:${path}`, folder, NOT_DATA);
    return folder;
  }

  /** Returns false if some file could not be copied. */
  private async copy(what: string, source: string, target: string, exclude: string[]): Promise<boolean> {
    const { files, bytes, problems } = await copy(source, target, { ...this.options, exclude });
    if (files.length)
      this.project.tell(`${what} ${countOf(files.length, 'file')} (${formatBytes(bytes)}) to ${target}`);
    if (this.project.loudness.verbose) for (const path of files) this.project.screen.say(`  ${path}`);
    for (const problem of problems) this.project.warn(`${source}: ${problem}`);
    this.isIncomplete ||= problems.length > 0;
    return problems.length === 0;
  }

  private settingsHere(): ClusterSettings {
    const { settings, here = '' } = this.project;
    return settings.clusters.get(here) ?? settings.common;
  }

  /** `undefined` if it names a variable that this machine lacks. */
  private localPath(template: string | undefined): string | undefined {
    const { settings, here, options } = this.project;
    const env = { ...options.env };
    for (const [name, value] of here ? [] : settings.localEnv) env[name] = expand(value, env);
    const path = template && expand(template, env);
    return path && resolve(settings.folder, path);
  }
}
