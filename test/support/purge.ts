import { execFileSync } from 'node:child_process';

const DAY_MS = 86_400_000;

export function daysAgo(days) {
  return new Date(Date.now() - days * DAY_MS);
}

/** Makes all under a folder look as if nothing had touched it for 60 days. */
export function age(folder) {
  const stamp = daysAgo(60).toISOString().replace(/\D/g, '').slice(0, 12);
  execFileSync('find', [folder, '-depth', '-exec', 'touch', '-h', '-t', stamp, '{}', '+']);
}

/** What a site does to scratch: it removes files that were not written or not read for 30 days, and empty folders. */
export function purge(folder) {
  execFileSync('find', [folder, '!', '-type', 'd', '(', '-mtime', '+30', '-o', '-atime', '+30', ')', '-delete']);
  execFileSync('find', [folder, '-mindepth', '1', '-type', 'd', '-empty', '-delete']);
}
