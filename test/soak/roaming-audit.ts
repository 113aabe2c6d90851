import { groupBy } from '../../src/text/groups.ts';
import { REPORT_OF_LOSS, type Seen, SORTIE_FAILED } from './clients.ts';

/** A line of roam.sh's. `value` is the count at `begin`, `step` and `alive`, and the exit code at `end`. */
export interface Note {
  at: number;
  task: number;
  attempt: number;
  id: string;
  cluster: string;
  what: string;
  value: number;
}

/** A counter under `--requeue --on a,b,c`, or a sweep on several clusters. */
export interface Roamed {
  number: number;
  kind: string;
  /** The count to reach, or the number of points. */
  size: number;
  maxParallel?: number;
  /** Whether the soak fills disks, on which sortie may fail a job before its command starts. */
  mayLackSpace: boolean;
  seen: Seen[];
  /** In the order of their times. */
  notes: Note[];
  job?: {
    id: string;
    exitCode: number | null;
    tasks: { index: number; exitCode: number | null; cluster: string }[];
    seen: Seen;
  };
  /** `places` has what each point wrote of where it ran. */
  home: { log: string; count?: string; places: (string | undefined)[] };
}

/** One start of the command, from its first note to its last. */
type Start = Note & { until: number; code?: number };

/** As `audit`, for the jobs that are on several clusters. */
export function auditRoaming(roamed: Roamed[]): Record<string, string[]> {
  const faults = (kind: string, find: (each: Roamed) => string[]) =>
    roamed
      .filter((each) => each.kind === kind)
      .flatMap((each) => find(each).map((line) => `${kind} ${each.number}: ${line}`));
  return {
    'attempts that overlapped or ran twice': faults('counter', overlaps),
    'steps lost': faults('counter', lostSteps),
    'counters with a wrong end': faults('counter', wrongEnd),
    'logs of counters that are not whole': faults('counter', brokenLog),
    'points run twice': faults('sweep', repeatedPoints),
    'points not run, or wrongly told': faults('sweep', wrongPoints),
    'sweeps over their --max-parallel': faults('sweep', overLimit),
  };
}

/** What shows that the two protocols were put to work. */
export function roamingActions(roamed: Roamed[]): Record<string, number> {
  const starts = (kind) => roamed.filter((each) => each.kind === kind).map(startsOf);
  return {
    'counters that reached their count': roamed.filter(({ kind, job }) => kind === 'counter' && job?.exitCode === 0)
      .length,
    'attempts that moved to another cluster': starts('counter').flatMap((own) =>
      own.filter(({ cluster }, at) => at && cluster !== own[at - 1].cluster),
    ).length,
    'points run': starts('sweep').flat().length,
    'sweeps that ran on several clusters': starts('sweep').filter(
      (own) => new Set(own.map(({ cluster }) => cluster)).size > 1,
    ).length,
  };
}

function startsOf({ notes }: Roamed): Start[] {
  const starts: Start[] = [];
  const latest = new Map<string, Start>();
  for (const note of notes) {
    const key = `${note.id} ${note.task} ${note.attempt} ${note.cluster}`;
    if (note.what === 'begin') {
      starts.push({ ...note, until: note.at });
      latest.set(key, starts.at(-1));
    } else Object.assign(latest.get(key), { until: note.at }, note.what === 'end' && { code: note.value });
  }
  return starts;
}

const nameOf = ({ id, attempt, cluster }: Note) => `attempt ${attempt} of ${id} on ${cluster}`;

function overlaps(roamed: Roamed) {
  const starts = startsOf(roamed);
  const mayFollow = (start: Start, earlier: Start) =>
    start.id === earlier.id && start.attempt > earlier.attempt && start.at >= earlier.until;
  return starts.flatMap((start, at) =>
    starts
      .slice(0, at)
      .flatMap((earlier) => (mayFollow(start, earlier) ? [] : `${nameOf(start)}, and ${nameOf(earlier)}`)),
  );
}

/** A step is noted after it is saved. A count of -1 stands for a checkpoint that does not match its digest. */
function lostSteps({ notes }: Roamed) {
  let saved = 0;
  return notes.flatMap((note) => {
    if (note.what === 'step') saved = Math.max(saved, note.value);
    return note.what === 'begin' && note.value < saved ? `${nameOf(note)} began at ${note.value}, after ${saved}` : [];
  });
}

function wrongEnd(roamed: Roamed) {
  const { size, notes, job, home, mayLackSpace } = roamed;
  const last = startsOf(roamed).at(-1);
  if (!last) return !job || job.exitCode === SORTIE_FAILED ? [] : [`it never ran, and has ${job.exitCode}`];
  if (!job || job.seen.code !== job.exitCode) return [`wait gave ${job?.seen.code}, for ${job?.exitCode}`];
  const reached = Math.max(...notes.flatMap(({ what, value }) => (what === 'end' ? [] : value)));
  const isRight =
    job.exitCode === 0
      ? reached === size && home.count === `${size}` && !last.code
      : mayLackSpace && job.exitCode === (last.code || SORTIE_FAILED);
  const told = isRight ? [] : [`it has ${job.exitCode} at ${reached} of ${size}, and the count ${home.count} at home`];
  return [...told, ...wrongClients(roamed)];
}

function brokenLog({ notes, job, home }: Roamed) {
  const found = [...home.log.matchAll(/<step (\d+) \1>/g)].map(([, step]) => Number(step));
  const isExcused = REPORT_OF_LOSS.test(`${home.log}\n${job?.seen.stderr}`);
  const lost = notes.filter(({ what, value }) => what === 'step' && !found.includes(value) && !isExcused);
  return [
    ...lost.map(({ value }) => `step ${value} is missing`),
    ...found.flatMap((step, at) => (at && step <= found[at - 1] ? `step ${step} follows ${found[at - 1]}` : [])),
  ];
}

function repeatedPoints(roamed: Roamed) {
  const repeated = [...groupBy(startsOf(roamed), ({ task }) => task)].filter(([, starts]) => starts.length > 1);
  return repeated.map(([task, starts]) => `${task} on ${starts.map(({ cluster }) => cluster).join(', ')}`);
}

function wrongPoints(roamed: Roamed) {
  const { size, job, home, mayLackSpace } = roamed;
  const starts = startsOf(roamed);
  if (!starts.length) return !job || job.exitCode === SORTIE_FAILED ? [] : [`it never ran, and has ${job.exitCode}`];
  if (!job) return ['sortie does not list it'];
  const wrong = Array.from({ length: size }, (_, index) => index).flatMap((index) => {
    const start = starts.find(({ task }) => task === index);
    const { exitCode, cluster } = job.tasks.find((task) => task.index === index) ?? {};
    if (!start) return mayLackSpace && exitCode === SORTIE_FAILED ? [] : `${index} never ran, and has ${exitCode}`;
    const isRight =
      exitCode === start.code && cluster === start.cluster && (start.code || home.places[index] === cluster);
    return isRight
      ? []
      : `${index} gave ${start.code} on ${start.cluster}, has ${exitCode} on ${cluster}, and wrote ${home.places[index]}`;
  });
  const isWholeRight =
    job.seen.code === job.exitCode && job.tasks.every(({ exitCode }) => exitCode === 0) === (job.exitCode === 0);
  return [
    ...wrong,
    ...(isWholeRight ? [] : [`wait gave ${job.seen.code}, for ${job.exitCode}`]),
    ...wrongClients(roamed),
  ];
}

function overLimit(roamed: Roamed) {
  const starts = startsOf(roamed);
  const most = Math.max(
    0,
    ...starts.map(({ at }) => starts.filter((other) => other.at <= at && at < other.until).length),
  );
  return most > (roamed.maxParallel ?? most) ? [`${most} ran at once, and ${roamed.maxParallel} may`] : [];
}

/** An attached client exits as the job did, or says that sortie failed. */
function wrongClients({ seen, job }: Roamed) {
  const wrong = seen.filter(
    ({ args, code }) => ![null, SORTIE_FAILED, args.includes('-d') ? 0 : job.exitCode].includes(code),
  );
  return wrong.map(({ code, stderr }) => `run gave ${code}, for ${job.exitCode}: ${stderr}`);
}
