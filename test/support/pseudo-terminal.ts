import { execFileSync, spawn } from 'node:child_process';
import { commandPath } from './world.ts';

/** Runs a shell line, in which `sortie` is the built command, on a terminal. `stdout` is all that the screen shows. */
export function onTerminal(world, line) {
  const script = `sortie() { '${commandPath()}' "$@"; }; ${line}`;
  const child = spawn('script', ['--quiet', '--return', '--command', script, '/dev/null'], {
    cwd: world.project,
    env: { ...world.env, SHELL: '/bin/bash', NO_COLOR: '1' },
    timeout: 110_000,
  });
  const terminal = {
    child,
    stdout: '',
    type: (keys) => child.stdin.write(keys),
    /** `device` is what `tty` prints on this terminal. */
    resize: (device, rows, columns) => execFileSync('stty', ['-F', device, 'rows', `${rows}`, 'cols', `${columns}`]),
    done: new Promise((resolve) => child.on('close', (code) => resolve({ code, stdout: terminal.stdout }))),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    terminal.stdout += text;
  });
  return terminal;
}
