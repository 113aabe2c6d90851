import { roamingActions } from './roaming-audit.ts';

const SHOWN = 8;
/** In a shorter soak, the faults may by chance keep every job of one kind from running. */
const ENOUGH_FOR_ALL_ACTIONS = 100;

/** The figures of a soak as text, and all that makes it fail. A run that proves nothing fails too. */
export function summarize(
  { seed, count, kinds },
  { submissions, runs, accepted, jobs, roamed },
  found,
  injected,
  ms: number,
) {
  const made = submissions.filter(({ seen }) => seen.length);
  const ran = submissions.filter((_, number) => runs.some((run) => run.number === number));
  const hung = [...submissions, ...roamed].filter(({ hung }) => hung).map(({ kind, number }) => `${kind} ${number}`);
  const tally = (items, key) =>
    [...new Set(items.map((item) => item[key]))]
      .sort()
      .map((value) => `${items.filter((item) => item[key] === value).length} ${value}`)
      .join(', ');
  const row = (number, words) => `${String(number).padStart(10)}  ${words}`;
  const counters = Object.entries<string[]>(found);
  const chores = (verb) => submissions.flatMap(({ chores }) => chores).filter(({ args }) => args[0] === verb);
  const actions = Object.entries<number>({
    cancels: chores('cancel').length,
    'jobs that ended as cancelled': jobs.filter(({ state }) => state === 'cancelled').length,
    pulls: chores('pull').length,
    'runs of gc': chores('gc').length,
    'jobs that gc removed meanwhile': chores('gc').flatMap(({ stderr }) => stderr.match(/^Removed \S+ from/gm) ?? [])
      .length,
    'commands started as a retry': runs.filter(({ attempt }) => attempt > 1).length,
    'commands started on a second node': runs.filter(({ rank }) => rank > 0).length,
    ...roamingActions(roamed),
    'bytes written': sum(runs.flatMap(({ files }) => Object.values(files).map(({ bytes }) => bytes))),
  });
  // Each line of that counter starts with a file's size.
  const figure = (counter, lines) =>
    counter === 'bytes lost' ? sum(lines.map((line) => Number.parseInt(line, 10))) : lines.length;
  const text = [
    `Seed ${seed}, ${Math.round(ms / 1000)} s`,
    row(made.length, `submissions (${tally(made, 'kind')})`),
    row(ran.length, `of them ran (${tally(ran, 'kind')})`),
    row(roamed.length, `further jobs on several clusters (${tally(roamed, 'kind')})`),
    row(accepted.length, 'jobs and array tasks in the records of the schedulers'),
    row(runs.length, `commands started (${tally(runs, 'cluster')})`),
    'Actions',
    ...actions.map(([action, times]) => row(times, action)),
    'Faults',
    ...kinds.map((kind) => row(injected[kind] ?? 0, kind)),
    'Audit',
    ...counters.map(([counter, lines]) => row(figure(counter, lines), counter)),
  ].join('\n');

  const isRecorded = ({ id }) => accepted.some((name) => name.startsWith(id.split('.')[0]));
  const unrecorded = runs.find((run) => !isRecorded(run));
  const problems = [
    ...counters.flatMap(([counter, lines]) => lines.slice(0, SHOWN).map((line) => `${counter}: ${line}`)),
    ...(hung.length ? [`Clients that never ended: those of ${hung.join(', ')}.`] : []),
    ...(made.length < count ? [`The time ran out after ${made.length} submissions.`] : []),
    ...(ran.length < count / 4 ? ['Too few submissions ran to prove anything.'] : []),
    ...kinds.filter((kind) => !injected[kind]).map((kind) => `There was no fault "${kind}".`),
    ...actions.flatMap(([action, times]) =>
      times || count < ENOUGH_FOR_ALL_ACTIONS ? [] : `There were no ${action}.`,
    ),
    ...(unrecorded ? [`${unrecorded.cluster} has no record of ${unrecorded.id}. Restart the testbed.`] : []),
  ];
  return { text, problems };
}

function sum(numbers: number[]) {
  return numbers.reduce((total, each) => total + each, 0);
}
