const SHOWN = 8;

/** The figures of a soak as text, and all that makes it fail. A run that proves nothing fails too. */
export function summarize({ seed, count, kinds }, { submissions, runs, accepted }, found, injected, ms: number) {
  const made = submissions.filter(({ seen }) => seen.length);
  const ran = submissions.filter((_, number) => runs.some((run) => run.number === number));
  const hung = submissions.filter(({ hung }) => hung).map(({ number }) => number);
  const tally = (items, key) =>
    [...new Set(items.map((item) => item[key]))]
      .sort()
      .map((value) => `${items.filter((item) => item[key] === value).length} ${value}`)
      .join(', ');
  const row = (number, words) => `${String(number).padStart(7)}  ${words}`;
  const counters = Object.entries<string[]>(found);
  const text = [
    `Seed ${seed}, ${Math.round(ms / 1000)} s`,
    row(made.length, `submissions (${tally(made, 'kind')})`),
    row(ran.length, `of them ran (${tally(ran, 'kind')})`),
    row(accepted.length, 'jobs and array tasks in the records of the schedulers'),
    row(runs.length, `commands started (${tally(runs, 'cluster')})`),
    'Faults',
    ...kinds.map((kind) => row(injected[kind] ?? 0, kind)),
    'Audit',
    ...counters.map(([counter, lines]) => row(lines.length, counter)),
  ].join('\n');

  const isRecorded = ({ id }) => accepted.some((name) => name.startsWith(id.split('.')[0]));
  const unrecorded = runs.find((run) => !isRecorded(run));
  const problems = [
    ...counters.flatMap(([counter, lines]) => lines.slice(0, SHOWN).map((line) => `${counter}: ${line}`)),
    ...(hung.length ? [`Clients that never ended: those of ${hung.join(', ')}.`] : []),
    ...(made.length < count ? [`The time ran out after ${made.length} submissions.`] : []),
    ...(ran.length < count / 4 ? ['Too few submissions ran to prove anything.'] : []),
    ...kinds.filter((kind) => !injected[kind]).map((kind) => `There was no fault "${kind}".`),
    ...(unrecorded ? [`${unrecorded.cluster} has no record of ${unrecorded.id}. Restart the testbed.`] : []),
  ];
  return { text, problems };
}
