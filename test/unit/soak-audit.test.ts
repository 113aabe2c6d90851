import { expect, test } from 'vitest';
import { audit } from '../soak/audit.ts';
import { FAULTS, plan } from '../soak/plan.ts';
import { summarize } from '../soak/summary.ts';

const log = (run, ...lines) => lines.map((line) => `<${run} ${line} ${line}>\n`).join('');
const seen = (code, stdout = '') => ({ args: ['run'], code, stdout, stderr: '' });
const REPORT = 'Part of the log was lost';

const CRASH = 'TypeError: no\n    at f (main.cjs:1:2)\n';

const MODEL = { digest: 'aa', bytes: 5 };
const CANCEL = { ...seen(0), args: ['cancel', 'e'] };

/** Each line is `TIME TASK ATTEMPT CLUSTER WHAT VALUE`. */
const notesOf = (id, ...lines) =>
  lines.map((line) => {
    const [at, task, attempt, cluster, what, value] = line.split(' ');
    return { at: Number(at), task: Number(task), attempt: Number(attempt), id, cluster, what, value: Number(value) };
  });
const steps = (...numbers) => numbers.map((step) => `<step ${step} ${step}>\n`).join('');

/** A counter whose first attempt is killed on alpha, and that ends on beta; and three points, two at a time. */
function roamers() {
  const common = { mayLackSpace: false, seen: [seen(null), seen(0)] };
  const places = ['alpha', 'beta', 'kube'];
  const tasks = places.map((cluster, index) => ({ index, cluster, exitCode: 0 }));
  return [
    {
      ...{ ...common, number: 0, kind: 'counter', size: 3 },
      notes: notesOf(
        'm',
        '1 0 1 alpha begin 0',
        '2 0 1 alpha step 1',
        '3 0 1 alpha step 2',
        '4 0 1 alpha alive 2',
        '5 0 2 beta begin 2',
        '6 0 2 beta step 3',
        '7 0 2 beta end 0',
      ),
      job: { id: 'm', exitCode: 0, tasks: [], seen: seen(0) },
      home: { log: steps(1, 2, 3), count: '3', places: [] },
    },
    {
      ...{ ...common, number: 1, kind: 'sweep', size: 3, maxParallel: 2 },
      notes: notesOf(
        's',
        '1 0 1 alpha begin 0',
        '2 1 1 beta begin 0',
        '3 0 1 alpha end 0',
        '3 2 1 kube begin 0',
        '4 1 1 beta end 0',
        '5 2 1 kube end 0',
      ),
      job: { id: 's', exitCode: 0, tasks, seen: seen(0) },
      home: { log: '', places },
    },
  ];
}

/**
 * A job that exits 3, a sweep of two tasks whose first client was killed, a job that succeeds when retried, one whose
 * second node fails, and one that is cancelled. The first has a checkpoint that `--outputs` leaves on the cluster.
 */
function clean() {
  const run = (name, id, code) => {
    const [number, task, attempt, rank] = name.split('.').map(Number);
    const text = code === undefined ? log(name, 1, 2) : log(name, 1, 2, 3);
    const home = { log: text, logOnCluster: text, outputs: { [`model-${name}`]: 'aa' } };
    return { number, task, attempt, rank, id, cluster: 'alpha', code, files: { [`model-${name}`]: MODEL }, home };
  };
  const runs = [
    ...[run('0.0.1.0', 'a', 3), run('1.0.1.0', 'b.0', 42), run('1.1.1.0', 'b.1', 0)],
    ...[
      run('2.0.1.0', 'c', 7),
      run('2.0.2.0', 'c', 0),
      run('3.0.1.0', 'd'),
      run('3.0.1.1', 'd', 3),
      run('4.0.1.0', 'e'),
    ],
  ];
  runs[0].files['checkpoints/last'] = { digest: 'cc', bytes: 9 };
  const plain = { kind: 'plain', lines: 3, tasks: 0, nodes: 1, retries: 0, extras: 'none', chores: [] };
  const tasks = [42, 0].map((exitCode, index) => ({ index, exitCode }));
  const job = (id, exitCode) => ({ id, exitCode, tasks: id === 'b' ? tasks : [], seen: seen(exitCode) });
  return {
    submissions: [
      { ...plain, extras: 'named', seen: [seen(3, log('0.0.1.0', 1, 2, 3))] },
      { ...plain, kind: 'swept', tasks: 2, seen: [seen(null, log('1.0.1.0', 1, 2))] },
      { ...plain, retries: 1, seen: [seen(null)] },
      { ...plain, nodes: 2, seen: [seen(null)] },
      { ...plain, seen: [seen(143, log('4.0.1.0', 1, 2))], chores: [CANCEL], cancelled: { id: 'e', starts: 1 } },
    ],
    runs,
    accepted: ['a', 'b.0-1', 'c', 'd', 'e'],
    live: [],
    ledger: ['a', 'b', 'c', 'd', 'e'],
    jobs: [job('a', 3), job('b', 42), job('c', 0), job('d', 3), job('e', 143)],
    roamed: roamers(),
    tidying: [seen(0)],
    copies: { last: ['cc'], ...Object.fromEntries(runs.map(({ home }) => [Object.keys(home.outputs)[0], ['aa']])) },
  };
}

function countersAfter(plant) {
  const evidence = clean();
  plant(evidence);
  return Object.entries(audit(evidence)).flatMap(([counter, lines]) => (lines.length ? counter : []));
}

const set = Object.assign;
const PLANTED = {
  'commands run twice': [
    ({ runs }) => runs.push(runs[0]),
    ({ runs }) => runs.push({ ...runs[2], cluster: 'beta' }),
    ({ submissions }) => set(submissions[2], { retries: 0 }),
    ({ runs }) => set(runs[3], { code: 0 }),
  ],
  'commands started after a cancel': [({ submissions }) => set(submissions[4].cancelled, { starts: 0 })],
  'accepted jobs unknown to the ledger': [
    ({ accepted }) => accepted.push('a-e1'),
    ({ ledger }) => ledger.pop(),
    ({ jobs }) => jobs.shift(),
  ],
  'jobs and volumes left holding resources': [({ live }) => live.push('a')],
  'wrong exit codes': [
    ({ jobs }) => set(jobs[0], { exitCode: 125, seen: seen(125) }),
    ({ jobs }) => set(jobs[0], { exitCode: null }),
    ({ jobs }) => set(jobs[0], { seen: seen(0) }),
    ({ jobs }) => set(jobs[1], { exitCode: 0, seen: seen(0) }),
    ({ jobs }) => set(jobs[1].tasks[1], { exitCode: 42 }),
    ({ submissions }) => set(submissions[0].seen[0], { code: 1 }),
    ({ runs }) => runs.splice(2, 1),
    ({ jobs }) => set(jobs[2], { exitCode: 7, seen: seen(7) }),
    ({ jobs }) => set(jobs[3], { exitCode: 0, seen: seen(0) }),
    ({ jobs }) => set(jobs[3], { exitCode: 143, seen: seen(143) }),
    ({ jobs }) => set(jobs[4], { exitCode: 0, seen: seen(0) }),
    ({ submissions }) => set(submissions[4], { chores: [] }),
    ({ runs }) => set(runs[2], { code: undefined }),
  ],
  'log lines repeated': [
    ({ runs }) => set(runs[0].home, { log: log('0.0.1.0', 1, 2, 2, 3) }),
    ({ submissions }) => set(submissions[1].seen[0], { stdout: log('1.0.1.0', 1, 2, 1) }),
  ],
  'log lines lost without a report': [
    ({ runs }) => set(runs[0].home, { log: log('0.0.1.0', 1, 3), logOnCluster: log('0.0.1.0', 1, 3) }),
    ({ runs }) => set(runs[0].home, { log: log('0.0.1.0', 1, 3) + REPORT }),
    ({ runs }) => set(runs[7].home, { log: log('4.0.1.0', 1) }),
    ({ submissions }) => set(submissions[0].seen[0], { stdout: log('0.0.1.0', 1, 2) }),
    ({ submissions }) => set(submissions[1].seen[0], { stdout: log('1.0.1.0', 2) }),
  ],
  'damaged outputs': [{}, { 'model-1.0.1.0': 'bb' }, { 'model-1.0.1.0': 'aa', stray: 'cc' }].map(
    (outputs) =>
      ({ runs }) =>
        set(runs[1].home, { outputs }),
  ),
  'bytes lost': [
    ({ copies }) => set(copies, { last: undefined }),
    ({ copies }) => set(copies, { last: ['dd'] }),
    ({ copies }) => set(copies, { 'model-2.0.1.0': [] }),
  ],
  'attempts that overlapped or ran twice': [
    ({ roamed }) => roamed[0].notes.push(...notesOf('m', '8 0 1 alpha alive 2')),
    ({ roamed }) => roamed[0].notes.push(...notesOf('m', '8 0 2 kube begin 3')),
    ({ roamed }) => roamed[0].notes.push(...notesOf('other', '8 0 3 kube begin 3')),
  ],
  'steps lost': [1, 0, -1].map(
    (value) =>
      ({ roamed }) =>
        set(roamed[0].notes[4], { value }),
  ),
  'counters with a wrong end': [
    ({ roamed }) => set(roamed[0].home, { count: '2' }),
    ({ roamed }) => set(roamed[0], { size: 4, home: { ...roamed[0].home, count: '4' } }),
    ({ roamed }) => set(roamed[0].notes[6], { value: 9 }),
    ({ roamed }) => set(roamed[0], { seen: [], job: { ...roamed[0].job, exitCode: 125, seen: seen(125) } }),
    ({ roamed }) =>
      set(roamed[0], { seen: [], mayLackSpace: true, job: { ...roamed[0].job, exitCode: 124, seen: seen(124) } }),
    ({ roamed }) => set(roamed[0].job, { seen: seen(null) }),
    ({ roamed }) => set(roamed[0], { job: undefined }),
    ({ roamed }) => set(roamed[0], { notes: [] }),
    ({ roamed }) => set(roamed[0], { seen: [seen(124)] }),
  ],
  'logs of counters that are not whole': [steps(3), steps(1, 2, 1, 2, 3), steps(3, 1, 2)].map(
    (log) =>
      ({ roamed }) =>
        set(roamed[0].home, { log }),
  ),
  'points run twice': [({ roamed }) => roamed[1].notes.push(...notesOf('s', '6 1 1 alpha begin 0'))],
  'points not run, or wrongly told': [
    ({ roamed }) => set(roamed[1], { size: 4 }),
    ({ roamed }) => set(roamed[1], { notes: roamed[1].notes.filter(({ task }) => task !== 2), mayLackSpace: true }),
    ({ roamed }) => roamed[1].notes.pop(),
    ({ roamed }) => set(roamed[1].job.tasks[0], { cluster: 'beta' }),
    ({ roamed }) => roamed[1].home.places.pop(),
    ({ roamed }) => set(roamed[1], { seen: [], job: { ...roamed[1].job, exitCode: 1, seen: seen(1) } }),
    ({ roamed }) => set(roamed[1], { notes: [] }),
  ],
  'sweeps over their --max-parallel': [({ roamed }) => set(roamed[1].notes[2], { at: 3.5 })],
  'crashes of sortie': [
    ({ jobs }) => set(jobs[0].seen, { stderr: CRASH }),
    ({ roamed }) => set(roamed[1].seen[0], { stderr: CRASH }),
  ],
};

test('finds nothing in a clean soak, and has no counter without a planted fault', () => {
  expect(audit(clean())).toEqual(Object.fromEntries(Object.keys(PLANTED).map((counter) => [counter, []])));
});

test.each(Object.entries(PLANTED))('counts %s', (counter, plants) => {
  for (const plant of plants) expect(countersAfter(plant), String(plant)).toEqual([counter]);
});

test('excuses the lines that the cluster has lost, if sortie says so', () => {
  const plant = ({ runs, jobs }) => {
    set(runs[2].home, { log: log('1.1.1.0', 1), logOnCluster: log('1.1.1.0', 1) });
    jobs[1].seen.stderr = REPORT;
  };
  expect(countersAfter(plant)).toEqual([]);
});

test('fails a soak that has a fault, or that proves nothing', () => {
  const problems = ({ count = 5, found = {}, injected = { cut: 1 }, ...evidence }) =>
    summarize({ seed: 1, count, kinds: ['cut'] }, { ...clean(), ...evidence }, found, injected, 0).problems;
  expect(problems({})).toEqual([]);
  const hung = clean().submissions.map((each) => ({ ...each, hung: true }));
  const flaws = [{ found: { twice: ['0.0'] } }, { injected: {} }, { count: 6 }, { runs: [] }, { accepted: [] }];
  for (const flaw of [...flaws, { submissions: hung }]) expect(problems(flaw), JSON.stringify(flaw)).toHaveLength(1);
});

test('shows lost bytes by their number, and fails a long soak that lacks one of its actions', () => {
  const found = { 'bytes lost': ['5 in model', '9 in last'] };
  const { text, problems } = summarize({ seed: 1, count: 100, kinds: [] }, clean(), found, {}, 0);
  expect(text).toMatch(/ 14 {2}bytes lost/);
  expect(problems).toContain('There were no runs of gc.');
  expect(problems).not.toContain('There were no cancels.');
  expect(text).toMatch(/ 1 {2}attempts that moved to another cluster/);
});

test('a seed gives one plan, and a short plan has every kind of submission and of fault', () => {
  const { submissions, faults, roamers } = plan(1, 18);
  expect(plan(1, 18)).toEqual({ submissions, faults, roamers });
  expect(plan(2, 18)).not.toEqual({ submissions, faults, roamers });
  expect(roamers.map(({ kind }) => kind)).toEqual(['counter', 'sweep']);
  expect(new Set(submissions.map(({ kind, on }) => `${kind} ${on}`)).size).toBe(16);
  const has = ({ nodes, retries, cancel, tidy, cleansAllAfterMs, extras }) => [
    nodes > 1,
    retries,
    cancel,
    tidy,
    cleansAllAfterMs,
    extras === 'named',
  ];
  for (const index of has(submissions[0]).keys()) expect(submissions.some((each) => has(each)[index])).toBe(true);
  expect(new Set(['client killed', ...faults.map(({ kind }) => kind)])).toEqual(new Set(FAULTS));
});
