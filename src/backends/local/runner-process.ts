import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isProcessAlive, runProgram } from '../../system/processes.ts';
import { withFunctionsAsText } from '../../transport/local.ts';

const PF_KTHREAD = 0x200000;

/** Starts a job's runner in a session of its own, so that it outlives this process and its terminal. */
export async function startRunner(
  dir: string,
  env: NodeJS.ProcessEnv,
  [script, ...words]: string[] = ['runner.sh'],
): Promise<string> {
  const child = spawn('/bin/sh', [join(dir, String(script)), dir, ...words], {
    env: withFunctionsAsText(env),
    cwd: '/',
    detached: true,
    stdio: 'ignore',
  });
  child.unref();
  await once(child, 'spawn');
  return String(child.pid);
}

/** Whether this pid is still the job's runner, and has not passed to another program. */
export async function isRunnerAlive(pid: string, id: string): Promise<boolean> {
  if (!isProcessAlive(Number(pid))) return false;
  if (!existsSync('/proc/self/cmdline')) {
    return (await runProgram('ps', ['-ww', '-o', 'command=', '-p', pid]))?.stdout.includes(id) ?? true;
  }
  try {
    const commandLine = readFileSync(`/proc/${pid}/cmdline`);
    // It is empty for a moment as the runner starts its next attempt.
    return commandLine.length ? commandLine.includes(id) : !isKernelThread(pid);
  } catch {
    return false;
  }
}

function isKernelThread(pid: string): boolean {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  return (Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[6]) & PF_KTHREAD) !== 0;
}
