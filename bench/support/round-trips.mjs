import { useSlurm } from './slurm.mjs';
import { HELD_JOB, writeTree } from './tree.mjs';

const ROUND_TRIP_MS = 100;

/** A case for the time that a 100 ms link adds to `run -d`, over 100 ms, against the same for a bare `ssh HOST true`. */
export function roundTripCase(files) {
  async function setUp(workspace) {
    const { link, remote } = await useSlurm(workspace, { isDistant: true });
    const { change } = await writeTree(workspace, files);
    let edits = 0;
    const tripsOf = (run) => async () => {
      const times = [];
      for (link.roundTripMs of [ROUND_TRIP_MS, 0]) {
        change(edits++);
        times.push((await run()).ms);
      }
      return (times[0] - times[1]) / ROUND_TRIP_MS;
    };
    return { sortie: tripsOf(() => workspace.sortie(HELD_JOB)), baseline: tripsOf(() => remote('true')) };
  }

  // Two whole trips: one opens the channel.
  return { unit: 'trips', target: { under: 2.5 }, rounds: 15, warmUps: 1, setUp };
}
