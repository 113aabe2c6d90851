import { defineConfig } from 'vitest/config';

/** Tests of the built command spend most of their time waiting, so more of them run at once than there are cores. */
const command = { testTimeout: 120_000, hookTimeout: 120_000, maxConcurrency: 3, maxWorkers: 3 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { ...command, name: 'local', include: ['test/local/**/*.test.ts'], sequence: { groupOrder: 1 } } },
      { test: { ...command, name: 'clusters', include: ['test/clusters/**/*.test.ts'], sequence: { groupOrder: 2 } } },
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
