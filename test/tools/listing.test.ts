import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseListing } from '../../src/backends/outputs/listing.ts';
import { test } from '../support/folder.ts';
import { test as worldTest } from '../support/world.ts';

const FUNCTIONS = join(import.meta.dirname, '../../src/runner/folder.sh');
/** The tools that each program stands in for. mawk refuses programs that other awks run. */
const PROGRAMS = { busybox: ['sh', 'awk', 'find', 'stat', 'xargs'], mawk: ['awk'] };

test.for(Object.entries(PROGRAMS))(
  'lists what a job wrote from another time zone, with %s',
  ([program, tools], { folder, expect }) => {
    const dir = join(folder, 'jobs/job');
    for (const path of [join(dir, 'work/.cache'), join(folder, 'bin')]) mkdirSync(path, { recursive: true });
    const path = execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();
    for (const tool of tools) symlinkSync(path, join(folder, 'bin', tool));
    const run = (TZ, line) => {
      const env = { PATH: `${folder}/bin:${process.env.PATH}`, TZ, dir };
      return execFileSync('sh', ['-c', `. ${FUNCTIONS}; cd "$dir/work"; ${line}`], { env, encoding: 'utf8' });
    };
    for (const name of ['sent', '.cache/sent', 'edited']) writeFileSync(join(dir, 'work', name), 'old');
    run('AAA+3:30', 'list_before >../before');
    const written = ['.cache/new', 'edited', 'new\nline', 'x|y'];
    for (const name of written) writeFileSync(join(dir, 'work', name), 'newer');
    run('UTC0', 'mkdir __pycache__; : >__pycache__/a.pyc');
    expect(
      parseListing(run('BBB-5:45', 'list_written'))
        .map(({ path }) => path)
        .sort(),
    ).toEqual(written);
  },
);

worldTest.for([3, 300])(
  'flushes %i outputs, the log and the journal before it notes them as home',
  async (count, { world, expect }) => {
    const trace = join(world.root, 'trace');
    const id = await world.submit([
      '--',
      'sh',
      '-c',
      `echo log; mkdir d; for n in $(seq ${count}); do echo $n >d/$n; done`,
    ]);
    await world.reaches(id, 'succeeded');
    const through = ['strace', '-f', '-y', '-o', trace, '-e', 'trace=fsync,syncfs,rename,renameat,renameat2'];
    expect(await world.json(['wait', id], { through })).toMatchObject({ collected: true });
    const calls = readFileSync(trace, 'utf8').split('\n');
    const before = calls
      .slice(
        0,
        calls.findLastIndex((call) => /rename.*state\/jobs\//.test(call)),
      )
      .join('\n');
    const outputs = count > 3 ? [/syncfs\(.*sortie-runs>/] : [/fsync\(.*\/d\/3>/, /fsync\(.*\/d>/];
    for (const call of [...outputs, /fsync\(.*sortie\.log>/, /fsync\(.*pulled\/.*jsonl>/]) expect(before).toMatch(call);
    expect(existsSync(join(world.project, 'sortie-runs', id, `d/${count}`))).toBe(true);
  },
);
