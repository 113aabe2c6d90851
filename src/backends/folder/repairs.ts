import type { Observation, Repair } from '../backend.ts';

/** Adds a repair to an observation, to follow the one that it has. */
export function withRepair(seen: Observation, next: Repair): Observation {
  const first = seen.repair;
  if (!first) return { ...seen, repair: next };
  const run = async (): Promise<Observation | undefined> => {
    const repaired = await first.run();
    return (await next.run()) ?? repaired;
  };
  return { ...seen, repair: { what: `${first.what}, and ${next.what}`, run } };
}
