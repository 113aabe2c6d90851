import { until } from '../support/world.ts';

/** The end of a `run` command line, for a job that is this shell text. */
export const sh = (line) => ['--', 'sh', '-c', line];

/** Shell text that waits for `openGate`. It ends by itself in the end, so that a failed test leaves nothing running. */
export const GATE = 'n=0; until [ -e gate ]; do [ $((n += 1)) -lt 1200 ] || exit 99; sleep 0.1; done; rm gate';

export async function openGate(world, target, id) {
  await target.inJob(await world.reaches(id, 'running'), ': >gate');
}

/** Submits a job that reads nothing until `resume`: it stays queued where a target can hold it, or else at a gate. */
export async function submitPaused(world, target, flags, line, options?) {
  if (!target.hold) {
    const id = await world.submit([...flags, ...sh(`echo waiting >gate.log; ${GATE}; rm gate.log; ${line}`)], options);
    return { id, resume: () => resumeAtGate(world, target, id) };
  }
  const job = await world.json(['run', '-d', ...target.hold.flags, ...flags, ...sh(line)], options);
  return { id: job.id, resume: () => target.hold.release(job) };
}

async function resumeAtGate(world, target, id) {
  await until(`${id} to reach its gate`, async () => {
    const job = await world.reaches(id, 'running');
    try {
      await target.inJob(job, '[ -e gate.log ] && : >gate');
      return true;
    } catch {
      // A job counts as running while it still unpacks.
      return false;
    }
  });
}

/** Waits for a job, and gives its log. */
export async function logOf(world, id) {
  await world.json(['wait', id]);
  return world.output(id, 'sortie.log');
}

/** `meet WORD` swaps a word with the other rank, and prints the one that it got. */
export const MEETING = `
if [ "$NODE_RANK" = 0 ]; then
  talk() { busybox nc -l -p "$MASTER_PORT" -e "$@"; }
else
  talk() { until busybox nc "$MASTER_ADDR" "$MASTER_PORT" -e "$@" 2>/dev/null; do sleep 0.2; done; }
fi
meet() { talk sh -c 'echo "$0"; read -r word; echo "$word" >"heard-$NODE_RANK"' "$1"; cat "heard-$NODE_RANK"; }
`;
