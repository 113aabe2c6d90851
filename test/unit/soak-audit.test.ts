import { expect, test } from 'vitest';
import { audit } from '../soak/audit.ts';
import { FAULTS, plan } from '../soak/plan.ts';
import { summarize } from '../soak/summary.ts';

const log = (run, ...lines) => lines.map((line) => `<${run} ${line} ${line}>\n`).join('');
const seen = (code, stdout = '') => ({ args: ['run'], code, stdout, stderr: '' });
const REPORT = 'Part of the log was lost';

/** A job that exits 3, and a sweep of two tasks whose first client was killed. */
function clean() {
  const run = (number, task, id, code) => {
    const text = log(`${number}.${task}`, 1, 2, 3);
    const home = { log: text, logOnCluster: text, outputs: { model: 'aa' } };
    return { number, task, id, cluster: 'alpha', code, outputs: { model: 'aa' }, home };
  };
  const tasks = [42, 0].map((exitCode, index) => ({ index, exitCode }));
  return {
    submissions: [
      { kind: 'plain', lines: 3, tasks: 0, seen: [seen(3, log('0.0', 1, 2, 3))] },
      { kind: 'swept', lines: 3, tasks: 2, seen: [seen(null, log('1.0', 1, 2))] },
    ],
    runs: [run(0, 0, 'a', 3), run(1, 0, 'b.0', 42), run(1, 1, 'b.1', 0)],
    accepted: ['a', 'b.0-1'],
    live: [],
    ledger: ['a', 'b'],
    jobs: [
      { id: 'a', exitCode: 3, tasks: [], seen: seen(3) },
      { id: 'b', exitCode: 42, tasks, seen: seen(42) },
    ],
  };
}

function countersAfter(plant) {
  const evidence = clean();
  plant(evidence);
  return Object.entries(audit(evidence)).flatMap(([counter, lines]) => (lines.length ? counter : []));
}

const set = Object.assign;
const PLANTED = {
  'commands run twice': [({ runs }) => runs.push(runs[0]), ({ runs }) => runs.push({ ...runs[2], cluster: 'beta' })],
  'accepted jobs unknown to the ledger': [
    ({ accepted }) => accepted.push('a-e1'),
    ({ ledger }) => ledger.pop(),
    ({ jobs }) => jobs.pop(),
  ],
  'jobs left holding resources': [({ live }) => live.push('a')],
  'wrong exit codes': [
    ({ jobs }) => set(jobs[0], { exitCode: 125, seen: seen(125) }),
    ({ jobs }) => set(jobs[0], { exitCode: null }),
    ({ jobs }) => set(jobs[0], { seen: seen(0) }),
    ({ jobs }) => set(jobs[1], { exitCode: 0, seen: seen(0) }),
    ({ jobs }) => set(jobs[1].tasks[1], { exitCode: 42 }),
    ({ submissions }) => set(submissions[0].seen[0], { code: 1 }),
    ({ runs }) => runs.pop(),
    ({ runs }) => set(runs[2], { code: undefined }),
  ],
  'log lines repeated': [
    ({ runs }) => set(runs[0].home, { log: log('0.0', 1, 2, 2, 3) }),
    ({ submissions }) => set(submissions[1].seen[0], { stdout: log('1.0', 1, 2, 1) }),
  ],
  'log lines lost without a report': [
    ({ runs }) => set(runs[0].home, { log: log('0.0', 1, 3), logOnCluster: log('0.0', 1, 3) }),
    ({ runs }) => set(runs[0].home, { log: log('0.0', 1, 3) + REPORT }),
    ({ submissions }) => set(submissions[0].seen[0], { stdout: log('0.0', 1, 2) }),
    ({ submissions }) => set(submissions[1].seen[0], { stdout: log('1.0', 2) }),
  ],
  'damaged outputs': [{}, { model: 'bb' }, { model: 'aa', stray: 'cc' }].map(
    (outputs) =>
      ({ runs }) =>
        set(runs[1].home, { outputs }),
  ),
  'crashes of sortie': [({ jobs }) => set(jobs[0].seen, { stderr: 'TypeError: no\n    at f (main.cjs:1:2)\n' })],
};

test('finds nothing in a clean soak, and has no counter without a planted fault', () => {
  expect(audit(clean())).toEqual(Object.fromEntries(Object.keys(PLANTED).map((counter) => [counter, []])));
});

test.each(Object.entries(PLANTED))('counts %s', (counter, plants) => {
  for (const plant of plants) expect(countersAfter(plant), String(plant)).toEqual([counter]);
});

test('excuses the lines that the cluster has lost, if sortie says so', () => {
  const plant = ({ runs, jobs }) => {
    set(runs[2].home, { log: log('1.1', 1), logOnCluster: log('1.1', 1) });
    jobs[1].seen.stderr = REPORT;
  };
  expect(countersAfter(plant)).toEqual([]);
});

test('fails a soak that has a fault, or that proves nothing', () => {
  const problems = ({ count = 2, found = {}, injected = { cut: 1 }, ...evidence }) =>
    summarize({ seed: 1, count, kinds: ['cut'] }, { ...clean(), ...evidence }, found, injected, 0).problems;
  expect(problems({})).toEqual([]);
  const hung = clean().submissions.map((each) => ({ ...each, hung: true }));
  const flaws = [{ found: { twice: ['0.0'] } }, { injected: {} }, { count: 3 }, { runs: [] }, { accepted: [] }];
  for (const flaw of [...flaws, { submissions: hung }]) expect(problems(flaw), JSON.stringify(flaw)).toHaveLength(1);
});

test('a seed gives one plan, and a short plan has every kind of submission and of fault', () => {
  const { submissions, faults } = plan(1, 15);
  expect(plan(1, 15)).toEqual({ submissions, faults });
  expect(plan(2, 15)).not.toEqual({ submissions, faults });
  expect(new Set(submissions.map(({ kind, on }) => `${kind} ${on}`)).size).toBe(13);
  expect(new Set(['client killed', ...faults.map(({ kind }) => kind)])).toEqual(new Set(FAULTS));
});
