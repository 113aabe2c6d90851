// `sortie --help`, against starting Node.
export default {
  unit: 'ms',
  target: { ratio: 1.25 },
  rounds: 40,
  warmUps: 3,
  setUp: (workspace) => ({
    sortie: async () => (await workspace.sortie(['--help'])).ms,
    baseline: async () => (await workspace.run(['node', '-e', '0'])).ms,
  }),
};
