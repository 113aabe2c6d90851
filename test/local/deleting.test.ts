import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { GATE, sh } from '../contract/jobs.ts';
import { appears, dropRoot, endUnfetched, keptBy, removedBy } from '../support/results.ts';
import { pathsIn } from '../support/tree.ts';
import { test, until } from '../support/world.ts';

/** Changes a file's content, and neither its size nor its time. */
function spoil(path) {
  const { size, atime, mtime } = statSync(path);
  writeFileSync(path, 'X'.repeat(size));
  utimesSync(path, atime, mtime);
}

describe.concurrent('gc keeps what is not downloaded', () => {
  test.for([
    { flags: ['--outputs', 'metrics.json'], path: 'ckpt/model.pt' },
    { flags: ['--outputs', '!checkpoints'], path: 'checkpoints/model.pt' },
    { flags: [], path: '.cache/run/model.pt' },
    { flags: [], path: '../model.pt', home: 'sortie-outside/model.pt' },
    { flags: ['--outputs', 'metrics.json', '--sweep', 'n=1,2'], path: 'model.pt', home: '1/model.pt' },
  ])('$path, under $flags', async ({ flags, path, home = path }, { world, expect }) => {
    world.write({ input: 'sent', 'node_modules/sent/index.js': '' });
    const line = `echo {} >metrics.json; mkdir -p "$(dirname ${path})"; head -c 2048 /dev/zero >${path}`;
    const { id } = await world.json(['run', ...flags, ...sh(flags.includes('--sweep') ? `: {{n}}; ${line}` : line)]);
    const { stderr } = await world.sortie(['gc']);
    for (const part of [home, /[24] KiB/, `sortie pull ${id} --all`, `sortie gc --force ${id}`])
      expect(stderr).toMatch(part);
    expect((await world.json(['pull', id, '--all'])).files.filter((file) => !file.startsWith('0/'))).toEqual([home]);
    expect(await removedBy(world)).toEqual([id]);
    expect(world.output(id, home)).toHaveLength(2048);
  });

  test("files whose names resemble sortie's own, or a package's", async ({ world, expect }) => {
    const beside = ['done/m.pt', 'gate_weights.pt', 'metrics-val.json', 'python/a.py', 'resume.sh', 'state.new'];
    const site = '.venv/lib/python3.12/site-packages';
    const line = `mkdir -p ${site} ../done ../python; touch .venv/pyvenv.cfg ${site}/mine.py; cd ..; touch ${beside.join(' ')}`;
    const { id } = await world.json(['run', ...sh(line)]);
    expect((await keptBy(world)).why).toContain('7 files');
    await world.json(['pull', id, '--all']);
    expect(world.outputs(id)).toEqual([`${site}/mine.py`, ...beside.map((path) => `sortie-outside/${path}`)]);
    expect(await removedBy(world)).toEqual([id]);
  });

  test('a file beside the project, when the job has a sortie-outside of its own', async ({ world, expect }) => {
    const { id } = await world.json(['run', ...sh('mkdir sortie-outside; echo in >sortie-outside/r; echo out >../r')]);
    await world.json(['pull', id, '--all']);
    expect(await removedBy(world)).toEqual([id]);
    expect([world.output(id, 'sortie-outside/r'), world.output(id, 'sortie-outside-2/r')]).toEqual(['in\n', 'out\n']);
  });

  test("only bytecode and an environment's own packages may go", async ({ world, expect }) => {
    const line = `p=.venv/lib/python3.12/site-packages; mkdir -p $p/x $p/x-1.dist-info .venv/bin __pycache__ c/conda-meta c/lib
      touch .venv/pyvenv.cfg .venv/bin/activate __pycache__/a.cpython-312.pyc c/conda-meta/history c/lib/z.so
      ln -s /usr/bin/python3 .venv/bin/python; printf 123 | tee $p/x/core.so $p/x/edited.bin >.venv/bin/x
      printf 'x/core.so,sha256=a,3\\r\\nx/edited.bin,sha256=a,2\\r\\n../../../bin/x,sha256=a,3\\r\\n' >$p/x-1.dist-info/RECORD
      printf '{\\n  "files": [\\n    "lib/z.so"\\n  ]\\n}\\n' >c/conda-meta/z-1.json
      for folder in .venv $p/x __pycache__ c; do echo weights >$folder/model.pt; done`;
    const { id } = await world.json(['run', ...sh(line)]);
    expect((await keptBy(world)).why).toContain('5 files');
    expect((await world.json(['pull', id, '__pycache__'])).files).toEqual(['__pycache__/model.pt']);
    await world.json(['pull', id, '--all']);
    const inPackage = ['edited.bin', 'model.pt'].map((name) => `.venv/lib/python3.12/site-packages/x/${name}`);
    expect(world.outputs(id)).toEqual([...inPackage, '.venv/model.pt', '__pycache__/model.pt', 'c/model.pt']);
    expect(await removedBy(world)).toEqual([id]);
  });

  test("a sweep's outputs and its other files, which one pull brings with their own contents", async ({
    world,
    expect,
  }) => {
    const line = 'echo out {{n}} >out; echo ckpt {{n}} >ckpt';
    const { id } = await endUnfetched(world, ['--sweep', 'n=0,1', '--outputs', 'out', ...sh(line)]);
    await world.json(['pull', id, '--all']);
    const contents = ['0/out', '1/out', '0/ckpt', '1/ckpt'].map((path) => world.output(id, path));
    expect(contents).toEqual(['out 0\n', 'out 1\n', 'ckpt 0\n', 'ckpt 1\n']);
  });

  test('files that were written after the job ended', async ({ world, expect }) => {
    const { id, remoteDir } = await world.json(['run', ...sh('echo first >last.pt')]);
    writeFileSync(join(remoteDir, 'work/last.pt'), '2nd\n');
    writeFileSync(join(remoteDir, 'work/later.pt'), 'later\n');
    expect((await keptBy(world)).why).toContain('2 files');
    expect((await world.json(['pull', id])).files.sort()).toEqual(['last.pt', 'later.pt']);
    expect([await removedBy(world), world.output(id, 'last.pt')]).toEqual([[id], '2nd\n']);
  });

  test('a file that is written between the listing and the removal', async ({ world, expect }) => {
    const { id, remoteDir } = await world.json(['run', ...sh('echo >result')]);
    // gc takes the log's digest after it has listed the folder.
    const late = join(remoteDir, 'work/late');
    world.write(
      { 'bin/sha256sum': `#!/bin/sh\n[ -e ${late} ] || echo >${late}\nPATH=\${PATH#*:} exec sha256sum "$@"\n` },
      0o755,
    );
    const { kept } = await world.json(['gc'], { env: { PATH: `${world.project}/bin:${world.env.PATH}` } });
    expect([kept, existsSync(late)]).toMatchObject([[{ id, why: expect.stringContaining('has changed since') }], true]);
  });

  test('a folder that cannot be listed, and only that job', async ({ world, expect }) => {
    dropRoot(world);
    const closed = await world.sortie(['run', '--json', ...sh('mkdir results; echo 1 >results/a; chmod 600 results')]);
    const { id, remoteDir, collected } = JSON.parse(closed.stdout);
    expect([collected, closed.stderr]).toEqual([false, expect.stringMatching(/incomplete.*results/)]);
    const other = await world.json(['run', '--', 'true']);
    expect(await removedBy(world)).toEqual([other.id, expect.stringMatching(/could not be listed whole.*results/)]);
    expect(await world.sortie(['pull', id])).toMatchObject({ code: 125 });
    chmodSync(join(remoteDir, 'work/results'), 0o700);
    expect((await world.json(['pull', id])).files).toEqual(['results/a']);
    expect(await removedBy(world)).toEqual([id]);
  });

  test.for(['with digests', 'of the first release'])(
    'a copy or a log spoiled at its size, in a journal %s',
    async (kind, { world, expect }) => {
      const { id, outputDir } = await world.json(['run', ...sh('echo words; echo whole >result; echo fine >other')]);
      const journal = join(world.home, 'pulled', `${id}.jsonl`);
      if (kind !== 'with digests') writeFileSync(journal, readFileSync(journal, 'utf8').replace(/,"\w{64}"/g, ''));
      spoil(join(outputDir, 'result'));
      spoil(join(outputDir, 'sortie.log'));
      expect((await keptBy(world)).why).toMatch(/its log has changed.*result \(6 B\) has changed/);
      expect((await world.json(['pull', id, '--all'])).files).toEqual(['result']);
      expect(await removedBy(world)).toEqual([id]);
      const texts = ['result', 'result.edited', 'sortie.log', 'sortie.log.edited'].map((name) =>
        world.output(id, name),
      );
      expect(texts).toEqual(['whole\n', 'XXXXXX', 'words\n', 'XXXXXX']);
    },
  );

  test("login-run's folder, if it has more than its outputs", async ({ world, expect }) => {
    const { stderr } = await world.sortie(['login-run', 'local', ...sh('mkdir .cache; echo 1 >.cache/weights')]);
    const [, work] = /stay in local:(\S+)\. .*\.cache\/weights/.exec(stderr);
    expect(readFileSync(join(work, '.cache/weights'), 'utf8')).toBe('1\n');
  });
});

describe.concurrent('gc keeps a folder that is in use', () => {
  test.for(['--workdir', 'a link'])('by another job, through %s, even when forced', async (how, { world, expect }) => {
    const old = await world.json(['run', '--', 'true']);
    const work = join(old.remoteDir, 'work');
    symlinkSync(work, join(world.root, 'alias'));
    if (how === 'a link') world.configure({ defaults: { links: { data: join(world.root, 'alias') } } });
    const id = await world.submit([...(how === 'a link' ? [] : ['--workdir', work]), ...sh(GATE)]);
    expect((await keptBy(world, '--force', old.id)).why).toMatch(new RegExp(`^${id} needs its folder.*${how}`));
    await world.json(['cancel', id]);
    expect(await removedBy(world, old.id)).toEqual([old.id]);
  });

  test('by a process that the job left behind', async ({ world, expect }) => {
    const go = join(world.root, 'go');
    const daemon = `: >${go}.waits; until [ -e ${go} ]; do sleep 0.1; done; echo late >late`;
    const line = `setsid sh -c '${daemon}' >/dev/null 2>&1 & until [ -e ${go}.waits ]; do sleep 0.1; done`;
    const { id, remoteDir } = await world.json(['run', ...sh(line)]);
    expect((await keptBy(world)).why).toMatch(/^process \d+ uses its folder/);
    writeFileSync(go, '');
    await appears(join(remoteDir, 'work/late'));
    await until('the process to end', async () => (await keptBy(world)).why.includes('late (5 B) is not downloaded'));
    await world.json(['pull', id]);
    expect(await removedBy(world)).toEqual([id]);
  });
});

describe.concurrent('after a purge', () => {
  const MARKS = ['before', 'ready', 'launched', 'ended', 'started', 'outputs', 'exit', 'job.sh', 'folder.sh'];
  test.for([
    { purged: ['job.sh', 'folder.sh'], home: ['last.pt'] },
    { purged: ['before', 'outputs'], home: ['last.pt'] },
    { purged: MARKS, home: ['input', 'last.pt'] },
  ])('of $purged, what is there comes home', async ({ purged, home }, { world, expect }) => {
    world.write({ input: 'sent' });
    const { id, remoteDir } = await endUnfetched(world, sh('echo newest >last.pt'));
    for (const name of purged) rmSync(join(remoteDir, name));
    expect((await keptBy(world)).why).toContain('last.pt');
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 0, collected: true });
    expect([world.outputs(id), await removedBy(world)]).toEqual([home, [id]]);
  });

  test.for([
    { purged: 'work/b', lost: /never fetched: b \(2 B\)/, home: ['a'] },
    { purged: 'log', lost: /log.* is gone/, home: ['a', 'b'] },
    { purged: '.', lost: /jobs\/.* is gone/, home: [] },
  ])('of $purged, the job does not read as a success', async ({ purged, lost, home }, { world, expect }) => {
    const { id, remoteDir } = await endUnfetched(world, sh('echo words; echo 1 >a; echo 2 >b'));
    rmSync(join(remoteDir, purged), { recursive: true });
    expect(await world.sortie(['wait', id])).toMatchObject({ code: 125, stderr: expect.stringMatching(lost) });
    expect([world.outputs(id), await removedBy(world)]).toEqual([home, [id]]);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', exitCode: 125, collected: false });
    expect((await world.sortie(['status', id])).stdout).toMatch(lost);
  });

  test('a file that is downloaded already, or that turns up again, is not lost', async ({ world, expect }) => {
    const { id, work } = await endUnfetched(world, sh('echo 1 >a; echo 2 >b'));
    await world.json(['pull', id, 'a']);
    for (const name of ['a', 'b']) rmSync(join(work, name));
    expect((await world.json(['wait', id])).lostResults).toMatch(/fetched: b \(/);
    writeFileSync(join(work, 'b'), '2\n');
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 0, collected: true, lostResults: null });
  });

  test("of some of a sweep's tasks, the others come home", async ({ world, expect }) => {
    const { id, remoteDir } = await endUnfetched(world, ['--sweep', 'n=0,1,2', ...sh('echo {{n}} >n')]);
    rmSync(`${remoteDir}.0`, { recursive: true });
    rmSync(`${remoteDir}.1/work/n`);
    const lostResults = expect.stringMatching(/\.0-1 are lost.*\.0 is gone.*1\/n/);
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 125, collected: false, lostResults });
    expect(await world.json(['wait', `${id}.2`])).toMatchObject({ exitCode: 0, collected: true });
    expect([world.output(id, '2/n'), await removedBy(world)]).toEqual(['2\n', [id]]);
  });
});

describe.concurrent("a sweep's task", () => {
  test('works on the shared disk however large the sweep, and leaves there only what it wrote', async ({
    world,
    expect,
  }) => {
    world.write({ 'data/large': Buffer.alloc(3 * 1024 ** 2), edited: 'sent\n' });
    const line = `[ {{n}} = 0 ] || { : >waits; ${GATE}; }; mkdir -p .cache; wc -c <data/large | tee -a .cache/size >>edited`;
    const { id, remoteDir } = await world.json([
      'run',
      '-d',
      '--sweep',
      'n=0..100',
      '--max-parallel',
      '1',
      ...sh(line),
    ]);
    await appears(`${remoteDir}.1/work/waits`);
    expect(lstatSync(`${remoteDir}.1/work`).isDirectory()).toBe(true);
    expect(pathsIn(`${remoteDir}.0/work`)).toEqual(['.cache/size', 'edited']);

    // As when the task is requeued after its end. The claim is the runner's pid.
    rmSync(`${remoteDir}.0/claim`);
    execFileSync('sh', [`${remoteDir}.0/runner.sh`, `${remoteDir}.0`]);
    await world.json(['cancel', id]);
    await world.json(['pull', id, '--all']);
    expect(world.output(id, '0/edited')).toBe('sent\n3145728\n3145728\n');
    expect([world.output(id, '0/.cache/size'), await removedBy(world)]).toEqual(['3145728\n3145728\n', [id]]);
  });

  test("brings back all that it wrote on its node's disk, through a signal to all of its processes", async ({
    world,
    expect,
  }) => {
    // The copy back is the only tar that packs. It tells its own processes to stop, as a requeue does.
    const tar = `#!/bin/sh\ncase $1 in -cf) [ ! -e .cache ] || kill -TERM $$ $PPID ;; esac\nPATH=\${PATH#*:} exec tar "$@"\n`;
    world.write({ 'bin/tar': tar }, 0o755);
    const env = { PATH: `${world.project}/bin:${world.env.PATH}`, TMPDIR: world.root };
    const line = 'mkdir .cache; echo {{n}} | tee .cache/model.pt >out';
    const { id, remoteDir } = await world.json(['run', '-d', '--sweep', 'n=7', '--task-folder', 'node', ...sh(line)], {
      env,
    });
    await appears(`${remoteDir}.0/exit`);
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 0 });
    await world.json(['pull', id, '--all']);
    expect(world.outputs(id)).toEqual(['0/.cache/model.pt', '0/out', '0/sortie.log']);
    expect(await removedBy(world)).toEqual([id]);
  });
});
