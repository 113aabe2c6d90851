import { join } from 'node:path';
import { shortHash } from '../../model/id.ts';
import type { RunaiCluster, RunaiDialect } from '../../model/runai-cluster.ts';
import { readCache, writeAtomically } from '../../system/files.ts';
import { isTrouble, RunaiCommand, RunaiError } from '../../transport/runai/command.ts';
import { detectDialect } from '../../transport/runai/detect.ts';
import type { Surroundings } from '../backend.ts';
import type { Site } from '../kubernetes/site.ts';
import { verbArgv } from './argv.ts';
import { type Listed, parseListing } from './listing.ts';

const MOST_PAGES = 200;

interface Answer {
  /** When the question was put. */
  at: number;
  listed: Listed[];
}

export function projectAt({ settings, surroundings }: Site<RunaiCluster>): Project {
  return new Project(settings, surroundings);
}

/** One project, through the `runai` that is installed now: it may be another generation than submitted the job. */
export class Project {
  readonly command: RunaiCommand;
  private readonly home: string;
  private readonly listFile: string;

  constructor({ name, runai, kubeconfig }: RunaiCluster, { env, home }: Surroundings) {
    // v1 works through the kubeconfig.
    const own = kubeconfig?.length ? { ...env, KUBECONFIG: kubeconfig.join(':') } : env;
    this.command = new RunaiCommand(name, runai.command, runai.project, own);
    this.home = home;
    this.listFile = join(home, 'cache', `runai-list-${shortHash(name, runai.project)}.json`);
  }

  /** A dry run asks too, so this writes nothing. */
  dialect(signal?: AbortSignal): Promise<RunaiDialect> {
    return detectDialect(this.command, this.home, { signal, mayWrite: false });
  }

  async verbs(): Promise<ReturnType<typeof verbArgv>> {
    return verbArgv(await detectDialect(this.command, this.home, { mayWrite: true }), this.command.project);
  }

  /** The project's workloads. Followers share one answer for `freshMs`. */
  async list(freshMs: number, signal?: AbortSignal): Promise<Listed[]> {
    const last = this.lastAnswer();
    const at = Date.now();
    if (last && at - last.at < freshMs) return last.listed;
    const pages = await this.readPages(signal);
    // A deletion between two pages shifts a job out of both, and it would be taken for lost.
    if (pages.length > 1) pages.push(...(await this.readPages(signal)));
    const listed = [...new Map(pages.flat().map((each) => [each.name, each])).values()];
    // A slow answer would turn the clock back for those who share it.
    if (at >= (this.lastAnswer()?.at ?? 0)) writeAtomically(this.listFile, JSON.stringify({ at, listed }));
    return listed;
  }

  /** What runai says of a workload, or nothing if it will not say. */
  async describe(name: string, signal?: AbortSignal): Promise<string> {
    try {
      return (await this.command.run((await this.verbs()).describe(name), { signal })).stdout;
    } catch (error) {
      if (isTrouble(error, 'missing', 'other')) return '';
      throw error;
    }
  }

  private lastAnswer(): Answer | undefined {
    const last = readCache<Answer>(this.listFile);
    return last && last.at <= Date.now() ? last : undefined;
  }

  private async readPages(signal: AbortSignal | undefined): Promise<Listed[][]> {
    const argv = (await this.verbs()).list();
    const pages: Listed[][] = [];
    for (let from: string[] = []; pages.length < MOST_PAGES; ) {
      const page = parseListing((await this.command.run([...argv, ...from], { signal })).stdout);
      if (!page || (page.next && page.next === from[1])) break;
      pages.push(page.listed);
      if (!page.next) return pages;
      from = ['--next-token', page.next];
    }
    throw new RunaiError(
      'other',
      `${this.command.cluster}: runai's list of jobs has a form that sortie does not know.`,
      'Set route = "api", and please report it.',
    );
  }
}
