/** Ascending whole numbers as text, such as `0-3,7`. Slurm and Kubernetes write them alike. */
export function formatRanges(numbers: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const number of numbers) {
    const last = runs.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`)).join(',');
}

/** It also reads a step and a throttle, as in `0-15:4%2`. Numbers from `below` on are left out. */
export function parseRanges(text: string | undefined, below = Number.POSITIVE_INFINITY): number[] {
  const numbers: number[] = [];
  for (const [, first, last = first, step = 1] of (text ?? '')
    .replace(/%\d*/, '')
    .matchAll(/(\d+)(?:-(\d+)(?::([1-9]\d*))?)?/g))
    for (let number = Number(first); number <= Number(last) && number < below; number += Number(step))
      numbers.push(number);
  return numbers;
}
