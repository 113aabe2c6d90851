import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe } from 'vitest';
import { commandPath, test } from '../support/world.ts';

const CONFIG = { clusters: { alpha: { type: 'slurm' }, apex: { type: 'slurm' } }, jobs: { train: { run: 'true' } } };

/** Types each line and a tab into a real interactive shell, and gives the words that the line then has. */
const TYPIST = `
import os, pty, select, sys
shell, start, *lines = sys.argv[1:]
pid, terminal = pty.fork()
if not pid: os.execvp('sh', ['sh', '-c', 'exec ' + shell])
def enter(text):
    os.write(terminal, text.encode() + b'\\n')
    seen = b''
    while b'DONE>' not in seen:
        if not select.select([terminal], [], [], 60)[0]: sys.exit(seen.decode())
        seen += os.read(terminal, 4096)
enter(start + '; printf "%s>" DONE')
for line in lines: enter(line + '\\t\\x01echo \\x05 >>../typed; printf "%s>" DONE')
print(open('../typed').read(), end='')
`;

const SHELLS = {
  bash: ['bash --norc -i', 'eval "$(sortie completion bash)"'],
  zsh: ['zsh -f -i', 'bindkey -e; autoload compinit; compinit -u -D; eval "$(sortie completion zsh)"'],
  fish: ['fish -i', 'sortie completion fish | source'],
};

const LINES = {
  'sortie reru': 'sortie rerun',
  'sortie run -g 1 tr': 'sortie run -g 1 train',
  'sortie run --on alpha,ap': 'sortie run --on alpha,apex',
  'sortie run --sync=no': 'sortie run --sync=none',
  'sortie run -- sh tr': 'sortie run -- sh trial.sh',
};

describe.concurrent('completion', () => {
  test.for(Object.entries(SHELLS))('works in %s', async ([, [shell, start]], { world, expect }) => {
    world.configure(CONFIG);
    writeFileSync(join(world.project, 'trial.sh'), '');
    mkdirSync(join(world.root, 'bin'));
    symlinkSync(commandPath(), join(world.root, 'bin/sortie'));
    const env = { ...world.env, HOME: world.root, TERM: 'xterm', PATH: `${world.root}/bin:${world.env.PATH}` };
    // Without this folder, fish's first start reads every manual page.
    mkdirSync(join(world.root, '.local/share/fish/generated_completions'), { recursive: true });
    const typist = ['-c', TYPIST, shell, start, ...Object.keys(LINES)];
    const { stdout } = await promisify(execFile)('python3', typist, { cwd: world.project, env });
    expect(stdout.trimEnd().split('\n')).toEqual(Object.values(LINES));
  });
});
