import { unique } from './kube-admin.ts';
import { until } from './world.ts';

/** Waits until a job's explanation matches, and gives that. */
export function explained(world, id, matches) {
  let last: unknown;
  return until(`why ${id} to match ${matches}`, async () => {
    last = await world.json(['why', id]);
    return matches(last) && last;
  }).catch((error) => {
    throw new Error(`${error.message}: ${JSON.stringify(last)}`);
  });
}

export const hasCause = (words) => (explanation) => explanation.cause.includes(words);

/** Makes a Slurm partition for one test. It is hidden, so that other tests' listings stay as they are. */
export async function ownPartition(site, onTestFinished, settings) {
  const name = unique('own');
  await site.admin(`scontrol create partition=${name} hidden=yes ${settings}`);
  onTestFinished(async () => {
    await site.admin(`scancel --partition=${name}`);
    const remove = `scontrol delete partition=${name} 2>/dev/null && echo gone || true`;
    await until(`${name} to empty`, () => site.admin(remove));
  });
  return name;
}
