import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { constants } from 'node:os';
import { type Attachment, attachThrough } from './attach.ts';
import { exchange } from './exchange.ts';
import { evalLine, LOGIN_LINE } from './frames.ts';
import type { Shell } from './shell.ts';

/** This machine's own `sh`. `machine` names it in messages. */
export function localShell(machine: string, env: NodeJS.ProcessEnv): Shell {
  // Detached, so that Ctrl-C does not cut a script off in the middle of a step.
  const start = (detached = true) => spawn('/bin/sh', ['-c', LOGIN_LINE], { env, cwd: '/', detached });
  return {
    isRemote: false,
    stream: (call) => exchange(machine, start, call),
    isCrowded: () => false,
    attach: (script, attachment) =>
      attachment.terminal
        ? onTerminal('/bin/sh', ['-c', evalLine(script)], env, attachment)
        : attachThrough(machine, start(false), script, attachment),
  };
}

/** Hands the terminal to a program, which then gets the keys and the changes of size itself. */
export async function onTerminal(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  { stdin, stdout, stderr }: Attachment,
): Promise<number> {
  const child: ChildProcess = spawn(program, args, { env, cwd: '/', stdio: [stdin, stdout, stderr] });
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}

export async function connectTcp(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true });
  await once(socket, 'connect');
  return socket;
}
