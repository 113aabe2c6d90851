import { readdirSync, readFileSync } from 'node:fs';
import { until } from './world.ts';

/** The command lines that hold this text. The testbed's hosts and pods are processes of this machine too. */
export function commandLinesWith(text) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      } catch {
        return '';
      }
    })
    .filter((line) => line.includes(text));
}

/** Waits until a job's runner has forked its logger and its guard, by when it knows its command's process. */
export function runnerIsReady(jobFolder) {
  return until('the runner to be ready', () => commandLinesWith(`${jobFolder}/runner.sh`).length >= 3);
}
