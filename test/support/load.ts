import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function journalOf(world, dir) {
  const lines = readFileSync(join(world.project, dir, 'journal.jsonl'), 'utf8').split('\n');
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export function submittedNames(world, dir) {
  return JSON.parse(readFileSync(join(world.project, dir, 'submitted.json'), 'utf8'))
    .map(({ jobName }) => jobName)
    .sort();
}

/** The stages that were seen, each with how many workloads reached it. */
export function stageCounts(world, dir) {
  const counts = {};
  for (const { event, stage } of journalOf(world, dir)) if (event === 'stage') counts[stage] = (counts[stage] ?? 0) + 1;
  return counts;
}

/** Runs `load run -y --json`, and gives its exit code and what it prints. */
export async function loadRun(world, args) {
  const { code, stdout, stderr } = await world.sortie(['load', 'run', '-y', '--json', ...args]);
  return { code, stderr, ...JSON.parse(stdout) };
}
