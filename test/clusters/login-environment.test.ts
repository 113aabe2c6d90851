import { basename } from 'node:path';
import { describe } from 'vitest';
import { BOTH, sh, test } from '../support/site.ts';

const EARLY_RETURN = 'case $- in *i*) ;; *) return ;; esac\n';
const READS_BASHRC = '. ~/.bashrc\n';

/** For each shell: a start-up file that only a terminal's shell reads to its end, and how it sets and sources. */
const SHELLS = {
  bash: { file: '.bashrc', start: EARLY_RETURN, set: (name, value) => `export ${name}=${value}\n` },
  zsh: { file: '.zshrc', start: '', set: (name, value) => `export ${name}=${value}\n` },
  tcsh: { file: '.tcshrc', start: 'if (! $?prompt) exit\n', set: (name, value) => `setenv ${name} ${value}\n` },
  fish: {
    file: '.config/fish/config.fish',
    start: 'status is-interactive; or exit\n',
    set: (name, value) => `set -gx ${name} ${value}\n`,
  },
};

describe.concurrent.each(Object.entries(SHELLS))('a login of %s', (shell, { file, start, set }) => {
  test.concurrent('is read once, and again after each edit', async ({ world, siteOn, spareAccount, expect }) => {
    const account = await spareAccount(shell === 'zsh' ? 'beta' : 'alpha', shell);
    const site = siteOn(account.alias);
    // The function's text looks as if it sourced a folder.
    account.write('.profile', `back_up() { rsync -a . ~/lab; }\n${READS_BASHRC}`);
    account.write(
      file,
      `${start}echo read >>${site.dir}/logins\nsource ~/lab/settings\n${set('CUDA_VISIBLE_DEVICES', '0,1,2,3')}`,
    );
    account.write('lab/settings', set('DATA', 'one'));
    const run = async () =>
      (await world.sortie(['run', '-g', '1', ...sh('echo "$DATA $CUDA_VISIBLE_DEVICES"')])).stdout;
    expect([await run(), await run()]).toEqual([expect.stringMatching(/^one \d\n$/), expect.stringMatching(/^one /)]);
    expect(site.lines('logins')).toEqual(['read']);

    account.write('lab/settings', set('DATA', 'two'));
    expect(await run()).toMatch(/^two /);
  });
});

test.concurrent('a login is read again after any file that it rests on changes', async ({
  world,
  siteOn,
  spareAccount,
  expect,
}) => {
  const account = await spareAccount('alpha', 'bash');
  siteOn(account.alias);
  const lines = [
    'for f in ~/rc.d/*.sh; do . "$f"; done 2>/dev/null',
    'export B=$(cat ~/b)',
    'read -r C <~/c; export C',
    '[ -f ~/d ] && . ~/d',
  ];
  for (const [name, text] of Object.entries({ '.profile': lines.join('\n'), b: 'b1', c: 'c1\n', 'rc.d/README': '' }))
    account.write(name, text);
  const seen = async () => (await world.sortie(['login-run', account.alias, ...sh('echo $A $B $C $D')])).stdout;
  expect(await seen()).toBe('b1 c1\n');
  for (const [name, text, line] of [
    ['rc.d/new.sh', 'export A=a', 'a b1 c1'],
    ['b', 'b2', 'a b2 c1'],
    ['c', 'c2\n', 'a b2 c2'],
    ['d', 'export D=d', 'a b2 c2 d'],
  ]) {
    account.write(name, text);
    expect(await seen()).toBe(`${line}\n`);
  }
});

test.concurrent("a job gets a login's functions, limits and odd variables", async ({
  world,
  siteOn,
  spareAccount,
  expect,
}) => {
  const account = await spareAccount('beta', 'bash');
  siteOn(account.alias, { setup: 'conda activate x' });
  account.write(
    '.profile',
    `${READS_BASHRC}greet() { echo "hi $1"; }; export -f greet; umask 027; ulimit -S -n 333; unset SCRATCH`,
  );
  const odd = `export dir=/mine root="it's" id=$'a\\nb' SQUEUE_PARTITION=none\n`;
  account.write('.bashrc', `${EARLY_RETURN}${odd}conda() { __conda_run "$@"; }; __conda_run() { export ACTIVE=$2; }\n`);
  const lines = [
    'greet you',
    'umask; ulimit -n',
    'echo "$dir $root $id $SQUEUE_PARTITION [$SCRATCH] $ACTIVE"',
    'conda activate y; echo $ACTIVE',
  ];
  world.write({ 'job.sh': `#!/bin/bash\n${lines.join('\n')}\n` });
  const stdout = "hi you\n0027\n333\n/mine it's a\nb none [] x\ny\n";
  expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({ code: 0, stdout });
});

test.concurrent.for([
  ['reads stdin', 'read -r answer; cat >/dev/null; export SEEN=yes'],
  ['leaves a daemon', '(sleep 20 &); export SEEN=yes'],
  ['asks, and then execs another shell', 'read -r answer; exec zsh'],
  ['ends in a program that needs a terminal', 'export SEEN=yes; case $- in *i*) exec tty ;; esac'],
])('a profile that %s is loaded', async ([, profile], { world, siteOn, spareAccount, expect }) => {
  const account = await spareAccount('alpha', 'bash');
  siteOn(account.alias);
  account.write('.profile', profile);
  account.write('.zshrc', 'export SEEN=yes');
  expect(await world.sortie(['run', ...sh('echo $SEEN')])).toMatchObject({ code: 0, stdout: 'yes\n' });
});

test.concurrent('a profile that exits is named, and nothing is submitted', async ({
  world,
  siteOn,
  spareAccount,
  expect,
}) => {
  const account = await spareAccount('beta', 'bash');
  siteOn(account.alias);
  account.write('.profile', 'exit 1');
  const run = await world.sortie(['run', '--', 'true']);
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('start-up files') });
  expect(await world.json(['ls'])).toMatchObject([{ reason: 'rejected', nativeId: null }]);
});

// On beta, the profile script that defines `module` does nothing in a job.
describe.concurrent.each(BOTH.flatMap((host) => ['bash', 'zsh', 'tcsh'].map((shell) => `${host}-${shell}`)))(
  'on %s',
  (alias) => {
    test.concurrent('modules work in setup and in a script', async ({ world, siteOn, expect }) => {
      siteOn(alias, { setup: 'module load mpi' });
      world.write({ 'job.sh': '#!/bin/bash\nmodule load demo\necho "$DEMO_LOADED $LOADEDMODULES"\n' });
      expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({ code: 0, stdout: 'yes mpi:demo\n' });
      expect(await world.sortie(['run', '--', 'module', 'is-loaded', 'mpi'])).toMatchObject({ code: 0 });
    });
  },
);

test.concurrent('a question in the file that ssh itself reads takes none of the upload', async ({
  world,
  siteOn,
  spareAccount,
  expect,
}) => {
  const account = await spareAccount('beta', 'zsh');
  siteOn(account.alias);
  account.write('.zshenv', 'read -r project; export PROJECT=default$project');
  expect(await world.sortie(['run', ...sh('echo $PROJECT')])).toMatchObject({ code: 0, stdout: 'default\n' });
});

test.concurrent("the session's variables are on no command line", async ({ world, siteOn, spareAccount, expect }) => {
  const account = await spareAccount('alpha', 'bash');
  const site = siteOn(account.alias);
  account.write('bin/env', `#!/bin/sh\necho "$@" >>${site.dir}/words\nexec /usr/bin/env "$@"\n`);
  account.write('.bashrc', 'chmod +x ~/bin/env; export PATH=~/bin:$PATH\n');
  expect((await world.sortie(['login-run', account.alias, ...sh('echo $SSH_CONNECTION')])).stdout).toMatch(/\d/);
  expect(site.lines('words').join()).toContain('SORTIE_LOGIN=');
  expect(site.lines('words').join()).not.toContain('SSH_CONNECTION=');
});

test.concurrent('no other user can read a kept login', async ({ world, siteOn, spareAccount, expect }) => {
  const account = await spareAccount('beta', 'bash');
  const site = siteOn(account.alias);
  const token = `token-${basename(site.dir)}`;
  account.write('.profile', `export MY_TOKEN=${token}`);
  expect(await world.sortie(['run', '--', 'true'])).toMatchObject({ code: 0 });
  const search = `grep -rls ${token} /tmp/sortie-login*; true`;
  expect([await site.ssh(search), await siteOn('beta-bash').ssh(search)]).toEqual([
    expect.stringContaining(account.user),
    '',
  ]);
});

test.concurrent.for([
  [
    'bash',
    '.bashrc',
    `[ -z "$DONE" ] || return; export DONE=1 PLACE=$PLACE/me\n${EARLY_RETURN}say() { echo 3.1 >&2; }; export SAID=$(say 2>&1) $(cat .token)`,
  ],
  [
    'zsh',
    '.zshenv',
    'export PLACE=$PLACE/me; say() { echo 3.1 >&2; }; export SAID=$(say 2>&1); lab=$HOME; export $(<$lab/.token)',
  ],
  [
    'tcsh',
    '.tcshrc',
    'if (! $?PLACE) setenv PLACE\nsetenv PLACE $PLACE/me\nsetenv SAID `echo 3.1 |& cat`\nset lab = ~\nsetenv TOKEN `cut -d= -f2 $lab/.token`\n',
  ],
])(
  'a file of %s that ssh reads too counts once, and gives what it would in a terminal',
  async ([shell, file, text], { world, siteOn, spareAccount, expect }) => {
    const account = await spareAccount('alpha', shell);
    siteOn(account.alias);
    account.write('.profile', READS_BASHRC);
    account.write(file, text);
    for (const token of ['one', 'two']) {
      account.write('.token', `TOKEN=${token}`);
      const { stdout } = await world.sortie(['run', ...sh('echo "$PLACE $SAID $TOKEN"')]);
      expect(stdout).toBe(`/me 3.1 ${token}\n`);
    }
  },
);
