import { seeded } from '../support/race-model.ts';

/** On `kube` sortie makes a volume for each job, and `kube-ws` names a workspace. `boxes` is two ssh machines. */
const CLUSTERS = ['alpha', 'beta', 'kube', 'kube-ws', 'boxes'];
const RACES = ['alpha,beta', 'beta,kube', 'alpha,beta,kube', 'kube-ws,alpha', 'kube,kube-ws', 'boxes,alpha'];
const SHAPES = [
  ...[...CLUSTERS, 'alpha', 'beta'].map((on) => ({ kind: 'plain', on })),
  ...RACES.map((on) => ({ kind: 'raced', on })),
  ...CLUSTERS.map((on) => ({ kind: 'swept', on })),
];

const ROAMS = ['alpha,beta,kube', 'beta,kube-ws,alpha', 'kube,alpha,beta', 'alpha,boxes,beta'];
/** There is a counter that may move, and a sweep on several clusters, for each so many submissions. */
const SUBMISSIONS_PER_ROAMERS = 25;

const TARGETS = {
  'API server restarted': ['kube'],
  'keeper killed': ['here'],
  'link cut': ['alpha', 'beta', 'kube', 'box1'],
  'slurmctld restarted': ['alpha', 'beta'],
  'local disk filled': ['here'],
  'remote disk filled': ['alpha', 'beta', 'kube', 'box1'],
};
export const FAULTS = ['client killed', ...Object.keys(TARGETS)];
const SUBMISSIONS_PER_FAULT = 4;
/** Kubernetes needs time to catch up after a restart. */
const SUBMISSIONS_PER_API_RESTART = 125;
/** At most. Each lists every job that is still on a cluster. */
const GCS_OF_ALL_JOBS = 20;
/** It outlasts ssh's patience. */
const LONG_CUT_MS = 65_000;

export type Submission = ReturnType<typeof plan>['submissions'][number];
export type Roamer = ReturnType<typeof plan>['roamers'][number];
export type Fault = ReturnType<typeof plan>['faults'][number];

/** All that the seed decides. What a fault hits also depends on the machine's timing. */
export function plan(seed: number, count: number, kinds = FAULTS) {
  const random = seeded(seed);
  const between = (least, most) => Math.round(least + random() * (most - least));
  const oneOf = (items) => items[Math.floor(random() * items.length)];
  /** Every item comes once before any comes again, so a short run has them all. */
  const deal = (items, length) => {
    const shuffled = () => items.map((item) => [random(), item]).sort(([a], [b]) => a - b);
    return Array.from({ length: length && Math.ceil(length / items.length) }, shuffled)
      .flatMap((deck) => deck.map(([, item]) => item))
      .slice(0, length);
  };

  const plainTwists = deal(['none', 'retried', 'two nodes'], count).values();
  const otherTwists = deal(['none', 'none', 'none', 'retried'], count).values();
  const extras = deal(['none', 'none', 'unnamed', 'named'], count);
  const cancels = deal([true, ...Array(5).fill(false)], count);
  const gcEvery = Math.ceil(count / GCS_OF_ALL_JOBS) + 3;
  const tidies = deal([true, false], count);

  const submissions = deal(SHAPES, count).map(({ kind, on }, number) => {
    const twist = (kind === 'plain' ? plainTwists : otherTwists).next().value;
    const bytes = oneOf([0, 100, 5000, 5000, 70_000, 70_000, 300_000, 2_500_000]);
    const hasLargeFolder = random() < 0.1;
    const isKilled = (chance) => kinds.includes('client killed') && random() < chance;
    return {
      number,
      kind,
      on,
      tasks: kind === 'swept' ? between(2, 3) : 0,
      nodes: twist === 'two nodes' && on !== 'boxes' ? 2 : 1,
      retries: twist === 'retried' ? 1 : 0,
      /** How many attempts fail before one ends with `code`. */
      failures: twist === 'retried' ? 1 : 0,
      /** Whether it also writes a checkpoint and a file under `.cache/`, and whether `--outputs` then names the rest. */
      extras: extras[number],
      cancel: cancels[number] ? { awaitsStart: random() < 0.6, afterMs: between(0, 2000) } : undefined,
      /** A pull with a `gc` of the job beside it: at some moment, or with no `afterMs` once the user's commands have ended. */
      tidy: tidies[number]
        ? {
            afterMs: random() < 0.5 ? between(0, 8000) : undefined,
            pullsAll: random() < 0.5,
            gcAfterMs: between(0, 1000),
            killAfterMs: isKilled(0.2) ? between(150, 2000) : undefined,
          }
        : undefined,
      cleansAllAfterMs: number % gcEvery === gcEvery - 1 ? between(0, 3000) : undefined,
      code: oneOf([0, 0, 3, 42]),
      lines: oneOf([3, 300, 3000]),
      bytes,
      hasLargeFolder,
      // A pod that waits for a client who has left would keep its GPU from the others until the end.
      wantsGpu: random() < 0.5 && bytes < 1_000_000 && !hasLargeFolder,
      // A home that starts late leaves the decision to the keeper.
      startsLate: kind === 'raced' && on !== 'kube,kube-ws' && random() < 0.5,
      /** The user gives the command again, with the same `--key`, until it ends as the job did or these run out. */
      tries: Array.from({ length: between(1, 3) }, (_, index) => ({
        isDetached: random() < 0.15,
        // Half of the kills fall in the submission itself.
        killAfterMs: isKilled(index ? 0.25 : 0.5) ? between(150, oneOf([1200, 6000])) : undefined,
      })),
    };
  });

  const all = Object.entries(TARGETS)
    .filter(([kind]) => kinds.includes(kind))
    .flatMap(([kind, hosts]) => hosts.map((host) => ({ kind, host })));
  const isApiRestart = ({ kind }) => kind === 'API server restarted';
  const frequent = all.filter((fault) => !isApiRestart(fault));
  const spread = (list, length) =>
    deal(list, list.length && length).map((fault, index) => ({
      ...fault,
      /** The submission that sets it off. */
      at: Math.floor((index * count) / length),
      afterMs: between(0, 1500),
      lastsMs: between(500, 4000),
      dropsConnection: random() < 0.5,
    }));
  const faults = [
    ...spread(frequent, Math.max(frequent.length, Math.round(count / SUBMISSIONS_PER_FAULT))),
    ...spread(all.filter(isApiRestart), Math.ceil(count / SUBMISSIONS_PER_API_RESTART)),
  ];
  const long = faults.find(({ kind, host, at }) => kind === 'link cut' && host !== 'kube' && at > 100);
  if (long) Object.assign(long, { lastsMs: LONG_CUT_MS, dropsConnection: false });

  const pairs = Math.ceil(count / SUBMISSIONS_PER_ROAMERS);
  const places = [deal(ROAMS, pairs), deal(ROAMS, pairs)];
  const roamers = Array.from({ length: 2 * pairs }, (_, number) => ({
    number,
    kind: number % 2 ? 'sweep' : 'counter',
    on: places[number % 2][number >> 1],
    /** The submission that sets it off. */
    at: Math.floor((number * count) / (2 * pairs)),
    /** The count to reach, three steps an attempt; or the number of points. */
    size: number % 2 ? between(9, 24) : between(5, 9),
    namesCheckpoint: random() < 0.5,
    maxParallel: number % 4 === 1 ? between(2, 5) : undefined,
    mayLackSpace: kinds.some((kind) => kind.endsWith('disk filled')),
    tries: Array.from({ length: 3 }, (_, index) => ({
      isDetached: random() < 0.15,
      killAfterMs:
        kinds.includes('client killed') && index < 2 && random() < 0.6
          ? between(150, oneOf([1200, 20_000]))
          : undefined,
    })),
  }));
  return { submissions, faults, roamers };
}
