import { useSlurm } from './slurm.mjs';
import { writeTree } from './tree.mjs';
import { Workspace } from './workspace.mjs';

/** Sets up `measure(workspace)` on a tree of 100,000 files with one changed, against the same on 10,000. */
export function onBothTrees(measure) {
  return async (large) => {
    const small = new Workspace();
    large.onDispose(() => small.dispose());
    const side = async (workspace, files) => {
      await useSlurm(workspace);
      const { change } = await writeTree(workspace, files);
      return (round) => {
        change(round);
        return measure(workspace);
      };
    };
    return { sortie: await side(large, 100_000), baseline: await side(small, 10_000) };
  };
}
