import { SortieError } from '../../../errors.ts';
import { handoffsOf } from '../../../model/handoff.ts';
import type { Watcher } from '../../../model/progress.ts';
import type { Submission } from '../../../model/run.ts';
import type { JobSpec } from '../../../model/spec.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { quote } from '../../../text/shell-words.ts';
import { sectionNamed } from '../../../transport/shell.ts';
import { expandedAssignment } from '../../folder/root.ts';
import { countJobs } from '../queue.ts';
import { objectionTo, ofType, refusal, type Survey, survey } from '../survey.ts';
import type { Member } from './backend.ts';
import { type Fleet, joined } from './fleet.ts';

/** The best of the machines that answer and can run the job. Of equals, it is the first in the cluster's list. */
export async function choose(fleet: Fleet, job: Submission, { signal, onNote }: Watcher): Promise<[Member, Survey]> {
  const { spec } = job;
  const from = handoffsOf(job).find(({ inPlace }) => inPlace);
  const { answers, errors } = await fleet.ask(async (member) => {
    const { root, site } = member.machine;
    const look =
      from &&
      `${expandedAssignment('root', root.template)}[ ! -d "$root/jobs/"${quote(sweepIdOf(from.id))} ] || mark source\n`;
    const seen = await survey(member.machine, signal, look);
    const lacksSource = from && !sectionNamed(seen.reply, 'source');
    return { member, seen, objection: lacksSource ? `${site} has no folder of ${from.id}.` : objectionTo(spec, seen) };
  });
  const [best] = answers
    .filter(({ objection }) => !objection)
    .sort((one, other) => crowding(spec, one.seen) - crowding(spec, other.seen));
  if (best) {
    for (const { message } of errors) onNote?.(`Passing over ${message}`);
    return [best.member, best.seen];
  }
  const objections = answers.flatMap(({ objection }) => objection ?? []);
  // A machine that did not answer may be able to run it.
  throw errors.length ? joined([...errors, new SortieError('rejected', objections.join('\n'))]) : refusal(objections);
}

/** Lower is better. With GPUs, it is above 0 if the job would wait, and grows with the queue for each GPU. */
function crowding({ gpus }: Pick<JobSpec, 'gpus'>, seen: Pick<Survey, 'devices' | 'load' | 'cpus'>): number {
  if (!gpus) return seen.load / seen.cpus;
  const usable = ofType(seen.devices, gpus).filter(({ user }) => user !== 'outside');
  // Nothing says when a program outside sortie will end.
  if (usable.length < gpus.count) return Number.MAX_SAFE_INTEGER;
  const free = usable.filter(({ user }) => !user).length;
  return (countJobs(usable, 'waiters') + gpus.count - free) / usable.length;
}
