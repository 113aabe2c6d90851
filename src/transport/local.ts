import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { constants } from 'node:os';
import { attachThrough } from './attach.ts';
import { exchange } from './exchange.ts';
import { evalLine, LOGIN_LINE } from './frames.ts';
import type { Attachment, Shell } from './shell.ts';

/** Tells a script that it has the environment of the user's own terminal. */
const HERE = 'is_here=yes\n';

/** dash drops the functions that bash has exported, such as `module`. `runner/shell-functions.sh` defines them again. */
export function withFunctionsAsText(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const definitions = Object.entries(env).flatMap(([variable, body]) => {
    const name = /^BASH_FUNC_([\w.:-]+)(?:%%|\(\))$/.exec(variable)?.[1];
    return name ? `${name} ${body}\nexport -f ${name}\n` : [];
  });
  return definitions.length ? { ...env, SORTIE_FUNCTIONS: definitions.join('') } : env;
}

/** This machine's own `sh`. `machine` names it in messages. */
export function localShell(machine: string, inherited: NodeJS.ProcessEnv): Shell {
  const env = withFunctionsAsText(inherited);
  // Detached, so that Ctrl-C does not cut a script off in the middle of a step.
  const start = (detached = true) => spawn('/bin/sh', ['-c', LOGIN_LINE], { env, cwd: '/', detached });
  return {
    isRemote: false,
    stream: (call) => exchange(machine, start, { ...call, script: HERE + call.script }),
    isCrowded: () => false,
    attach: (script, attachment) =>
      attachment.terminal
        ? onTerminal('/bin/sh', ['-c', evalLine(HERE + script)], env, attachment)
        : attachThrough(machine, start(false), HERE + script, attachment),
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
