import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { systemCode } from '../errors.ts';
import { unlessFailing } from './files.ts';

export interface Finished {
  /** `null` if a signal ended the program. */
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  timeoutMs?: number;
}

/** Runs a program on this machine to its end. Gives `undefined` if the program is not installed. */
export function runProgram(program: string, args: string[], options: RunOptions = {}): Promise<Finished | undefined> {
  return new Promise<Finished>((resolve, reject) => {
    const child = spawn(program, args, { cwd: options.cwd, env: options.env });
    const timer = options.timeoutMs ? setTimeout(() => child.kill('SIGKILL'), options.timeoutMs) : undefined;
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    child.stdin.on('error', () => {}).end(options.input);
    child.on('error', reject);
    child.on('close', (code) => {
      clearTimeout(timer);
      resolve({ code, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() });
    });
  }).catch((error) => {
    // A search also ends in the last two if the PATH names a closed folder, or a file.
    if (['ENOENT', 'EACCES', 'ENOTDIR'].includes(systemCode(error) ?? '')) return undefined;
    throw error;
  });
}

export function isProcessAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
  // In a container with no init, a dead process stays listed as a zombie.
  return !/\) Z [^)]*$/.test(unlessFailing(() => readFileSync(`/proc/${pid}/stat`, 'latin1')) ?? '');
}
