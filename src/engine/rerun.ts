import { existsSync } from 'node:fs';
import { type JobRequest, loadConfig, requireHonoured, resolveRerun } from '../config/index.ts';
import { usageError } from '../errors.ts';
import { publicId } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { onlyTasks } from '../model/sweep.ts';
import { isSweep, tasksWhere } from '../model/tasks.ts';
import { packPath } from '../snapshot/index.ts';
import { formatRanges } from '../text/ranges.ts';
import { admit } from './admit/index.ts';
import { type Context, type Options, withContext } from './context.ts';
import { refreshed } from './current.ts';
import { type Job, toJob } from './job.ts';

/** What a rerun may change. */
export interface RerunRequest
  extends Pick<
    JobRequest,
    'gpus' | 'perGpu' | 'tasksPerNode' | 'cpus' | 'memory' | 'time' | 'queue' | 'account' | 'image'
  > {
  on?: string;
  /** Of a sweep, only the tasks that did not succeed. */
  failed?: boolean;
}

/** Submits a job's snapshot and settings again, and returns as soon as the cluster has accepted it. */
export function rerun(id?: string, { failed, ...changes }: RerunRequest = {}, options: Options = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const found = context.find(id);
    const earlier = await refreshed(context, found);
    const sweep = earlier.spec.sweep && chooseTasks(context, earlier, failed);
    if (failed && !isSweep(earlier) && earlier.status.state === 'succeeded')
      throw usageError(`${publicId(earlier)} succeeded.`, 'To run it again all the same, leave out --failed.');
    if (failed && !isSweep(earlier) && !isFinal(earlier.status.state))
      throw usageError(`${publicId(earlier)} is not over.`, 'To run a second copy, leave out --failed.');
    // A race that had no winner goes to its first place.
    const source = earlier.kind === 'race' ? { ...earlier, ...earlier.race.lanes[0] } : earlier;
    const { project, git, prepareDigests } = source;
    if (source.snapshot?.packs.some((pack) => !existsSync(packPath(context.places.home, pack))))
      throw usageError(
        earlier.isAdopted
          ? `${publicId(earlier)} is adopted, and this machine does not have its snapshot.`
          : `gc has removed the snapshot of ${publicId(earlier)}.`,
        'Submit the folder as it is now, with sortie run.',
      );
    // A record from a cluster does not get to choose which secrets leave this machine.
    if (earlier.isAdopted && source.spec.secretNames.length)
      throw usageError(
        `${publicId(earlier)} is adopted, and a rerun would send this machine's ${source.spec.secretNames.join(', ')}.`,
        'Submit it with sortie run, and name its secrets there.',
      );

    const config = {
      ...loadConfig({ ...options, project: undefined, cwd: existsSync(project) ? project : options.cwd }),
      project,
    };
    const resolved = resolveRerun(
      config,
      { ...source, spec: { ...source.spec, sweep, from: source.from?.id, autoPull: undefined } },
      changes,
    );
    requireHonoured([resolved]);
    // The parameters were checked at first, and the schema may have changed or gone since.
    resolved.spec.checks &&= { ...resolved.spec.checks, schemaFile: undefined };
    // The earlier job was content with its source's folder, however that job ended.
    if (source.from && source.spec.after?.some(({ isAnyEnd }) => isAnyEnd))
      resolved.spec.after = [{ job: source.from.id, isAnyEnd: true }];
    const frozen = { git, prepareDigests: resolved.spec.prepare && prepareDigests, snapshot: source.snapshot };
    return toJob(context.ledger, await admit(context, config, { resolved, earlier: frozen }));
  });
}

function chooseTasks(context: Context, earlier: JobRecord, failed: boolean | undefined): JobRecord['spec']['sweep'] {
  const { id, spec, task } = earlier;
  if (!spec.sweep || (isSweep(earlier) && !failed)) return spec.sweep;
  if (task !== undefined) return onlyTasks(spec.sweep, [task]);
  const tasks = tasksWhere(earlier, ({ state }) => isFinal(state) && state !== 'succeeded');
  if (!tasks.length) throw usageError(`No task of ${id} has failed.`, 'To run all of them again, leave out --failed.');
  const isOpen = isFinal(earlier.status.state) ? '' : ' Tasks that are not over yet are left out.';
  const how = spec.sweep.array ? 'in a fresh copy of the project' : 'numbered from 0';
  context.note(`Running tasks ${formatRanges(tasks)} of ${id} again, ${how}.${isOpen}`);
  return onlyTasks(spec.sweep, tasks);
}
