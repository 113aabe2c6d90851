import { spawn } from 'node:child_process';
import { exchange } from './exchange.ts';
import { LOGIN_LINE } from './frames.ts';
import type { Shell } from './shell.ts';

/** This machine's own `sh`. `machine` names it in messages. */
export function localShell(machine: string, env: NodeJS.ProcessEnv): Shell {
  // Detached, so that Ctrl-C does not cut a script off in the middle of a step.
  const start = () => spawn('/bin/sh', ['-c', LOGIN_LINE], { env, cwd: '/', detached: true });
  return { isRemote: false, stream: (call) => exchange(machine, start, call), isCrowded: () => false };
}
