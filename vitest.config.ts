import { defineConfig } from 'vitest/config';

/** Tests of the built command spend most of their time waiting, so more of them run at once than there are cores. */
const command = { testTimeout: 120_000, hookTimeout: 120_000, maxConcurrency: 3, maxWorkers: 3 };

/** These drive the stand-in for `runai`, which is written in Python. */
const NEED_PYTHON = ['test/unit/runai/{argv,replies}.test.ts'];
/** These run once more, with the shells, tars and perl that a cluster may have and this machine need not. */
const PORTABLE = [
  'test/unit/{runner,signals,filling,rank-lines,frames,transfer}.test.ts',
  'test/unit/snapshot/{take,edits}.test.ts',
  'test/unit/process/queue.test.ts',
];

/** Cluster tests that CI has no time for. */
const SLOW = [
  'test/clusters/across-*.test.ts',
  'test/clusters/adopt-{more,pods-more}.test.ts',
  'test/clusters/differential-{beta,shells}.test.ts',
  'test/clusters/{contract-fuse,jump-hosts,network-disk}.test.ts',
  'test/clusters/{contract-beta,contract-kube-workspace,kube-access-*,kube-pods-ready,kube-signals,why-kube}.test.ts',
  'test/clusters/{contract-ssh-several,machines-mishaps}.test.ts',
  'test/clusters/{contract-runai,contract-runai-api,inside,kai,runai-inside,runai-workloads}.test.ts',
  'test/clusters/{experiments-kube,images,kube-late-reports,kube-queues,kube-routes,nodes,own-code}.test.ts',
  'test/clusters/compat-{brun,brun-results,brun-workbench,cluv,cluv-checkout,csub}.test.ts',
];

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          exclude: NEED_PYTHON,
          provide: { shells: ['sh', 'bash'], tars: ['tar'], withPerl: [false] },
          testTimeout: 60_000,
        },
      },
      // These need programs that `npm test` does not ask for.
      {
        test: {
          name: 'tools',
          include: ['test/tools/**/*.test.ts', ...NEED_PYTHON, ...PORTABLE],
          provide: { shells: ['busybox sh'], tars: ['bsdtar', 'busybox tar'], withPerl: [true, false] },
          testTimeout: 120_000,
        },
      },
      { test: { ...command, name: 'local', include: ['test/local/**/*.test.ts'], sequence: { groupOrder: 1 } } },
      {
        test: {
          ...command,
          name: 'clusters',
          include: ['test/clusters/**/*.test.ts'],
          exclude: SLOW,
          sequence: { groupOrder: 2 },
        },
      },
      { test: { ...command, name: 'slow', include: SLOW, sequence: { groupOrder: 2 } } },
      // These train with real frameworks, so one job at a time fills a small machine.
      {
        test: {
          name: 'frameworks',
          include: ['test/frameworks/**/*.test.ts'],
          testTimeout: 1_200_000,
          hookTimeout: 120_000,
          maxWorkers: 1,
          sequence: { groupOrder: 4 },
        },
      },
      // These cut links, stop daemons or count a host's logins, so they have the testbed to themselves.
      {
        test: {
          ...command,
          name: 'outages',
          include: ['test/outages/**/*.test.ts'],
          maxWorkers: 1,
          sequence: { groupOrder: 3 },
        },
      },
    ],
  },
});
