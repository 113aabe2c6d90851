import type { Config, ResolvedJob } from '../../config/index.ts';
import type { StepRequest } from '../../config/pipeline.ts';
import { isKind } from '../../errors.ts';
import type { Submission } from '../../model/run.ts';
import { commitDigests, type Digests, folderDigests, linksIn, SnapshotReader } from '../../snapshot/digests.ts';
import { addingGlobs, globMatcher } from '../../text/globs.ts';
import { readSource, snapshotRequest } from '../admit/freeze.ts';
import type { Context } from '../context.ts';
import { stepFiles } from './step-files.ts';

/** What a job runs. A dry run takes no snapshot, and gives `digests` in its place. */
export type Content = Pick<Submission, 'spec' | 'snapshot' | 'git'> & { digests?: Digests };

export type Source = Omit<Content, 'spec'>;

/** What a job would run now. It takes no snapshot. */
export async function currentSource(context: Context, config: Config, { cluster, spec }: ResolvedJob): Promise<Source> {
  const source = await readSource(context, spec);
  if (spec.sync !== 'snapshot') return source;
  return { ...source, digests: await folderDigests(snapshotRequest(config, cluster, spec), context.watcher) };
}

/** Compares the files that jobs were given. */
export class Contents {
  private readonly snapshots: SnapshotReader;

  constructor(private readonly context: Context) {
    this.snapshots = new SnapshotReader(context.places.home, context.signal);
  }

  /** Refuses a glob that names nothing, as no edit would ever rerun its step. */
  async checkInputs({ inputs }: StepRequest, content: Content): Promise<void> {
    if (!inputs) return;
    if (content.spec.sync === 'none')
      throw inputs.input.refuse('This step uploads nothing, so sortie cannot see its files.', 'Leave inputs out.');
    const paths = [...((await this.digestsOf(content))?.keys() ?? [])];
    const idle = addingGlobs(inputs.globs).find((glob) => !paths.some(globMatcher([glob])));
    if (idle === undefined) return;
    const hint = 'Name files of the project that are uploaded. `sortie run --dry-run` lists them.';
    throw inputs.input.refuse(`${JSON.stringify(idle)} matches no file that the step gets.`, hint);
  }

  /** The step's files that were added, changed or removed since; or `undefined` if that can no longer be told. */
  async changes({ inputs }: Pick<StepRequest, 'inputs'>, before: Content, now: Content): Promise<string[] | undefined> {
    if (identityOf(now) !== undefined && identityOf(now) === identityOf(before)) return [];
    const [old, current] = [await this.digestsOf(before), await this.digestsOf(now)];
    if (!old || !current) return undefined;
    const counts = inputs && stepFiles(this.context.places.project, now.spec, inputs.globs, linksIn(current));
    return [...new Set([...old.keys(), ...current.keys()])]
      .filter((path) => old.get(path) !== current.get(path) && (counts?.(path) ?? true))
      .sort();
  }

  async digestsOf({ spec, snapshot, git, digests }: Content): Promise<Digests | undefined> {
    if (spec.sync !== 'git') return digests ?? (snapshot && this.snapshots.digests(snapshot));
    // A rebase may have taken the commit.
    const unlessGone = (error: unknown): undefined => {
      if (!isKind(error, 'usage')) throw error;
    };
    return git && commitDigests(this.context.places.project, git.commit).catch(unlessGone);
  }
}

function identityOf({ spec, snapshot, git }: Content): string | undefined {
  return spec.sync === 'git' ? git?.commit : snapshot?.packs.map(({ name }) => name).join();
}
