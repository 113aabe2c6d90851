// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell text
import { expect, test } from 'vitest';
import { Redirector } from '../../src/compat/cluv/redirect.ts';

function redirected(text: string, only?: (path: string) => boolean): string {
  const folders = { checkouts: ['/home/ada/repos/demo', '/disk/ada/repos/demo'], detour: 'OWN' };
  const variables = { HOME: '/home/ada', USER: 'ada', SCRATCH: '/scratch/ada', SOURCES: '/home/ada/repos/demo/src' };
  return new Redirector(folders, new Map(Object.entries(variables))).redirect(text, { only });
}

test.for([
  'cd ~/repos/demo/OWN',
  'cd ~ada/repos/demo/OWN/ && ls',
  'python "${HOME}"/repos/demo/OWN/main.py',
  "python '/disk/ada/repos/demo/OWN/main.py'",
  'cd /home/$(whoami)//repos/demo/OWN',
  'name=demo; top="$HOME/repos/$name/OWN"; cd $top; python $top/main.py',
  'top=${TOP:-$HOME/repos/demo/OWN}; cd "$top"',
  'cd ${BASE:-$HOME/repos}/demo/OWN',
  'if x; then base=$HOME; else base=$SCRATCH; fi; cd $base/repos/demo/OWN',
  'export PYTHONPATH=~/repos/demo/OWN/src:$HOME/repos/demo/OWN:$PYTHONPATH',
  'uv --directory=$HOME/repos/demo/OWN run --bind ~/repos/demo/OWN:/code',
  'python ~/repos/demo/OWN/$1 ~/repos/demo/OWN/ma*.py',
])("leads a path into the checkout into the job's own copy: %s", (text) => {
  expect(redirected(text.replaceAll('/OWN', ''))).toBe(text);
});

test.for([
  'cd ~/repos/demo2 ~/repos/demo$N ~/repos ~bob/repos/demo $SCRATCH/repos/demo /mnt/home/ada/repos/demo',
  'ls ~/repos/demo/../other',
  '#SBATCH --chdir=/home/ada/repos/demo',
  'echo "$(date) \\$ ${#list[@]} ${x%/*} $((1 + 2))" \'it\'"\'"s $& $1',
])('leaves as it is: %s', (text) => {
  expect(redirected(text)).toBe(text);
});

test("a variable that leads to the copy still reaches the checkout's neighbours", () => {
  expect(redirected('top=~/repos/demo; ls "$top/../data"')).toBe(
    'top=~/repos/demo/OWN; ls "/home/ada/repos/demo/../data"',
  );
});

test('can be kept to some paths, of which it knows what comes before a variable', () => {
  const only = (path: string): boolean => path === 'src';
  expect(redirected('~/repos/demo/runs/$ID ~/repos/demo/src/$NAME', only)).toBe(
    '~/repos/demo/runs/$ID ~/repos/demo/OWN/src/$NAME',
  );
});

test('spells out a variable whose value lies inside the checkout, or refuses if it has several', () => {
  expect(redirected('cd "$SOURCES"')).toBe('cd "/home/ada/repos/demo/OWN/src"');
  expect(() => redirected('at=repos/demo/src; x || at=other; cd ~/$at')).toThrow(/may be at another commit/);
});
