import { expect, test } from 'vitest';
import { inputsOf } from '../../src/model/command-inputs.ts';

const ofLine = (line, more = {}) => inputsOf({ command: { kind: 'shell', line }, subfolder: '', ...more });

test.each([
  'python t.py x.y',
  'python t.py --config=x.y',
  'python t.py model.init=./x.y',
  'python t.py --log-level info --log-config x.y',
  'python t.py @x.y',
  `echo start; cat 'x'".y" | wc`,
  'python t.py <x.y 2>&1',
  'CONFIG=x.y python t.py',
  'python t.py \\\n  x.y',
  `srun bash -lc 'python t.py --config "x.y"'`,
  'cd sub && cat ../x.y',
  'cp x.y z',
  './x.y',
  'cat <<END\ntext\nEND\ncat x.y',
])('%j reads x.y', (line) => expect(ofLine(line)).toContain('x.y'));

test.each([
  'python t.py >x.y; cat x.y',
  'python t.py 2>> x.y',
  'python t.py | tee -a x.y',
  'python t.py --out x.y',
  'python t.py --output-file=x.y',
  'python t.py trainer.save_path=x.y',
  'nvcc -o x.y x.cu && ./x.y',
  'make && ./x.y',
  'cp z x.y',
  '[ -e x.y ] && . x.y',
  'echo x.y',
  'true # cat x.y',
  'cat <<END\ncat x.y\nEND',
  'cd "$SCRATCH"; cat x.y',
  'cd sub; cat x.y',
  'cat $DATA/x.y /x.y',
  'x.y',
])('%j does not', (line) => expect(ofLine(line)).not.toContain('x.y'));

test("setup, a script's arguments and its text count, from the folder that the command starts in", () => {
  const command = { kind: 'script', interpreter: ['/bin/bash'], text: '#SBATCH -o no\ncat b', args: ['--in=../a'] };
  expect(inputsOf({ command, setup: '. ./c', subfolder: 'sub' })).toEqual(['sub/c', 'a', 'sub/b']);
});
