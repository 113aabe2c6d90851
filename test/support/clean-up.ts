import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

const DEADLINE_MS = 60_000;

/**
 * The processes whose command line or environment names a test's own folder. That finds those which left their parent,
 * such as keepers, runners, their timers and ssh's masters.
 */
export function processesOf(folder: string): number[] {
  const namesFolder = (path: string) => {
    try {
      return readFileSync(path).includes(folder);
    } catch {
      return false; // It has ended, or is another user's.
    }
  };
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid)
    .filter((pid) => namesFolder(`/proc/${pid}/environ`) || namesFolder(`/proc/${pid}/cmdline`))
    .map(Number);
}

/** Ends the processes of a test's folder, which could still write to it, and then removes it. */
export async function cleanUp(folder: string): Promise<void> {
  const deadline = Date.now() + DEADLINE_MS;
  // One look can miss a child whose parent ends meanwhile, or a process in the midst of an exec.
  for (let emptyLooks = 0; emptyLooks < 2; await delay(10)) {
    const pids = processesOf(folder);
    if (pids.length && Date.now() > deadline) throw new Error(`The processes ${pids} of ${folder} do not end`);
    emptyLooks = pids.length ? 0 : emptyLooks + 1;
    for (const pid of pids) kill(pid);
  }
  // Only root can empty a folder that a test has locked.
  if (process.getuid() !== 0) spawnSync('chmod', ['-R', 'u+rwX', folder]);
  rmSync(folder, { recursive: true, force: true });
}

function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
