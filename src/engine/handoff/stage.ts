import { rmSync } from 'node:fs';
import { posix } from 'node:path';
import { FolderMissing } from '../../backends/backend.ts';
import type { StagingFolder } from '../../backends/handoff/staging.ts';
import { projectFolder } from '../../backends/outputs/survey.ts';
import type { Place } from '../../backends/place.ts';
import { usageError } from '../../errors.ts';
import { type Handoff, WORK } from '../../model/handoff.ts';
import { publicId } from '../../model/race.ts';
import type { Submission } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import { runsLeftBehind } from '../race/entrants.ts';
import { stageLeftBehind } from '../race/left-behind.ts';
import { transfer } from '../transfer/index.ts';
import { nothingMatches, unmatchedIn, wantedBy } from './choice.ts';
import { donorsFor } from './donors.ts';
import { disksOf, findFiles, type Layer } from './find.ts';
import { type Origin, originsOf, type Part, sourceOf } from './origins.ts';
import { rebuildFolders, rebuildingRoot } from './rebuild.ts';

/** Stages one handoff, in the folder that has the name of its `into`. */
export class Staging {
  constructor(
    private readonly context: Context,
    private readonly job: Submission,
    private readonly handoff: Handoff,
    private readonly folder: StagingFolder,
  ) {}

  /** Gives the ids of the runs whose folders it has linked to, as they are on the same disk. */
  async run(): Promise<string[]> {
    const { context, job, handoff, folder } = this;
    const { origins, unstarted } = originsOf(context.ledger, job, handoff);
    if (!origins.length && (handoff.into !== WORK || !sourceOf(context.ledger, handoff)))
      throw new FolderMissing(`${handoff.id} has left no folder.`, `See: sortie status ${handoff.id}`);
    const empty = handoff.into === WORK ? unstarted.map((part) => this.pathOf(part)) : [];
    await folder.makeFolders([...empty, ...(handoff.isPerTask ? [handoff.into] : [])]);
    const linked: string[] = [];
    for (const origin of origins) if (await this.bring(origin)) linked.push(origin.run.id);
    if (handoff.into === WORK) await folder.count(WORK, handoff.isPerTask);
    return linked;
  }

  private async bring({ run, parts }: Origin): Promise<boolean> {
    const { context, handoff, folder } = this;
    const ofTasks = parts.flatMap((part) => (part.task === undefined ? [] : this.pathOf(part)));
    const { present, sharesDisk } = await folder.probe(ofTasks, (parts[0] as Part).name);
    const isScattered = runsLeftBehind(context.ledger, run, handoff).length > 0;
    // A run that may have another attempt could change its files, and is removed once the job has left it.
    if (sharesDisk && !handoff.continues && !isScattered) {
      await folder.link(parts.map((part) => [this.pathOf(part), posix.join(part.name, projectFolder(run))]));
      return true;
    }
    if (run.spec.sync === 'none')
      throw usageError(
        `${publicId(run)} worked in ${run.spec.workdir}, which is no folder of its own, so that does not travel.`,
      );
    const left = parts.filter((part) => !present.has(this.pathOf(part)));
    try {
      if (left.length) await this.copy({ run, parts: left });
      if (isScattered) await stageLeftBehind(context, this.job, handoff, run, folder.placeOf(handoff.into));
    } finally {
      rmSync(rebuildingRoot(this.job), { recursive: true, force: true });
      // Its next pod may need the volume.
      if (!isFinal(run.status.state)) await (await disksOf(context, run.cluster)).leave?.(run);
    }
    return false;
  }

  private async copy(origin: Origin): Promise<void> {
    const { context, job, handoff } = this;
    const wanted = wantedBy(job, handoff);
    const found = await findFiles(context, origin, wanted);
    const unmatched = unmatchedIn(job, handoff, found);
    const [some] = unmatched.values();
    // One task of many fails by itself, as it finds nothing staged.
    if (some && !handoff.isPerTask) throw nothingMatches(handoff, some);
    const layers =
      'layers' in found
        ? found.layers
        : [await rebuildFolders(context, rebuildingRoot(this.job), origin, found.copies, wanted)];
    const chosen = layers.map(({ root, folders }): Layer => {
      const own = [...folders].map(([name, contents]) => {
        const files = contents.files.filter(({ path }) => wanted?.(path) ?? true);
        return [name, { ...contents, files }] as const;
      });
      return { root, folders: new Map(own) };
    });
    const parts = origin.parts.filter(({ name }) => !unmatched.has(name));
    if (origin.parts[0]?.task === undefined) await this.copyOne(origin, chosen);
    else await this.copyTasks({ ...origin, parts }, chosen);
  }

  private async copyOne({ run, parts }: Origin, layers: Layer[]): Promise<void> {
    const { context, job, handoff, folder } = this;
    const { name } = parts[0] as Part;
    const taken = new Set<string>();
    for (const { root, folders } of layers) {
      const { files: all = [], emptyFolders = [], history = [] } = folders.get(name) ?? {};
      const files = all.filter(({ path }) => taken.size < taken.add(path).size);
      await folder.seed(handoff.into, files, donorsFor(context.ledger, job, handoff));
      // A job that ended as it unpacked has no project's copy to read.
      const source = within(root, 'jobs', name, files.length ? projectFolder(run) : '');
      const options = { paths: files.map(({ path }) => path), mirrors: layers.length === 1 };
      await transfer(context, source, folder.placeOf(handoff.into), options);
      await folder.makeFolders(emptyFolders.map((path) => posix.join(handoff.into, path)));
      if (handoff.continues)
        await transfer(context, within(root, 'jobs', name), folder.placeOf('history'), {
          paths: history,
          mirrors: true,
        });
    }
  }

  /** Any number of tasks cost one transfer. */
  private async copyTasks({ run, parts }: Origin, layers: Layer[]): Promise<void> {
    const { context, handoff, folder } = this;
    const incoming = `${handoff.into}.incoming`;
    const inFolder = (name: string, path = ''): string => posix.join(name, projectFolder(run), path).replace(/\/$/, '');
    const names = [...new Set(parts.map(({ name }) => name))];
    for (const { root, folders } of layers.toReversed()) {
      const paths = names.flatMap((name) => folders.get(name)?.files.map(({ path }) => inFolder(name, path)) ?? []);
      const empty = names.flatMap((name) => folders.get(name)?.emptyFolders.map((path) => inFolder(name, path)) ?? []);
      await transfer(context, within(root, 'jobs'), folder.placeOf(incoming), { paths });
      await folder.makeFolders(empty.map((path) => `${incoming}/${path}`));
    }
    await folder.putInPlace(
      incoming,
      parts.map((part) => [inFolder(part.name), this.pathOf(part)]),
    );
  }

  private pathOf({ task }: Part): string {
    return task === undefined ? this.handoff.into : `${this.handoff.into}/${task}`;
  }
}

function within(root: Place, ...path: string[]): Place {
  return { ...root, path: posix.join(root.path, ...path).replace(/\/$/, '') };
}
