import { projectFolder } from '../../backends/outputs/survey.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { type Handoff, inheritanceOf, slotOf, WORK } from '../../model/handoff.ts';
import { publicId } from '../../model/race.ts';
import { isRun, type JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { runsOf } from '../race/entrants.ts';
import { diskOf } from './link.ts';
import { sourceOf } from './origins.ts';

const MOST_DONORS = 8;

/**
 * Folders in the job's root that may have some of a handoff's files already, newest first: those of the earlier job's
 * own forerunners, and of the other jobs that got files from any of them.
 */
export function donorsFor(ledger: Ledger, job: Submission, handoff: Handoff): string[] {
  const idOf = (each: Handoff): string => publicId(ledger.related(each, each) ?? each);
  const line = new Set<string>();
  for (let link: Handoff | undefined = handoff; link && !line.has(idOf(link)); ) {
    line.add(idOf(link));
    const source = sourceOf(ledger, link);
    link = source && inheritanceOf(source);
  }
  const foldersOf = (record: JobRecord): string[] => {
    const kin = record.handoffs?.filter((each) => line.has(idOf(each))) ?? [];
    const hasThemInWork = line.has(publicId(record)) || kin.some(({ into }) => into === WORK);
    return [
      ...kin.flatMap((each) => (each.inPlace ? [] : `staged/${record.id}/${slotOf(record, each)}`)),
      ...(hasThemInWork && isRun(record) ? [`jobs/${record.id}/${projectFolder(record)}`] : []),
    ];
  };
  const isHere = (record: JobRecord): boolean =>
    record.id !== job.id && !record.removed && diskOf(record.cluster) === diskOf(job.cluster);
  const newestFirst = ledger
    .all()
    .filter(isHere)
    .sort((one, other) => other.submittedAt.localeCompare(one.submittedAt));
  return [...new Set(newestFirst.flatMap(foldersOf))].slice(0, MOST_DONORS);
}

/** The entrants of a moving job that lost their race on this cluster. What was staged for them is of use to no other. */
export function losersBefore(ledger: Ledger, job: Submission): string[] {
  const race = job.entrant && inheritanceOf(job)?.continues ? ledger.related(job, job.entrant) : undefined;
  const hasLost = ({ status, cluster }: JobRecord): boolean =>
    isFinal(status.state) && !status.startedAt && diskOf(cluster) === diskOf(job.cluster);
  return (race ? runsOf(ledger, race) : [])
    .filter(hasLost)
    .map(({ id }) => id)
    .toReversed();
}
