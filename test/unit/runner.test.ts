import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, inject } from 'vitest';
import { parseListing } from '../../src/backends/outputs/listing.ts';
import { isProcessAlive } from '../../src/system/processes.ts';
import { test } from '../support/folder.ts';
import { runnerIsReady } from '../support/processes.ts';
import { install } from '../support/runner.ts';
import { treeOf } from '../support/tree.ts';
import { until } from '../support/world.ts';

for (const [shell] of inject('shells').map((command) => command.split(' '))) {
  describe.concurrent(`the runner under ${shell}`, () => {
    test('records the log, the status and the outputs', async ({ folder, expect }) => {
      const job = install(folder, shell, `cat input; echo ! >/dev/stderr; printf new >input; : >'\na b'; exit 3`);
      expect(await job.start().done).toBe(3);
      expect([job.read('log'), job.ending()]).toEqual(['old!\n', '1 3 exit']);
      expect(
        parseListing(job.read('outputs'))
          .map(({ path }) => path)
          .sort(),
      ).toEqual(['\na b', 'input']);
    });

    test('appends to the log, and guards the command, on a disk with no named pipes', async ({ folder, expect }) => {
      const lines = ['echo one; echo two >/dev/stderr; echo three >/dev/stdout; exit 3', 'echo $$; exec sleep 100'];
      const [talker, sleeper] = lines.map((line, index) => install(join(folder, `${index}`), shell, line));
      // A folder in its place makes mkfifo fail, also where that is built into the shell.
      for (const { dir } of [talker, sleeper]) for (const name of ['pipe', 'lifeline']) mkdirSync(join(dir, name));
      expect(await talker.start().done).toBe(3);
      expect([talker.read('log'), talker.read('exit')]).toEqual(['one\ntwo\nthree\n', expect.stringMatching(/ 14\n$/)]);

      const { child } = sleeper.start();
      await sleeper.prints('\n');
      await until('the guard', () => existsSync(`/proc/${child.pid}/fd/7`));
      await runnerIsReady(sleeper.dir);
      child.kill('SIGKILL');
      await until('the command to end', () => !isProcessAlive(Number(sleeper.read('log'))));
    });

    test('runs one of several twins, and a late twin writes nothing', async ({ folder, expect }) => {
      const job = install(folder, shell, 'echo ran');
      const codes = await Promise.all(['1', '2', '3'].map((id) => job.start(id).done));
      expect([codes.sort(), job.read('log')]).toEqual([[0, 125, 125], 'ran\n']);
      const before = treeOf(dirname(job.dir));
      expect(await job.start('4').done).toBe(125);
      expect(treeOf(dirname(job.dir))).toEqual(before);
    });

    test('goes on in the same folder after a requeue', async ({ folder, expect }) => {
      const job = install(folder, shell, 'echo "$SORTIE_ATTEMPT" >>seen; cat seen');
      await job.start().done;
      await job.start().done;
      expect([job.read('log'), job.ending()]).toEqual(['1\nsortie: attempt 2\n1\n2\n', '2 0 exit']);
    });

    test('forwards USR1, and keeps waiting', async ({ folder, expect }) => {
      const line = `trap 'echo saved; trap "exit 7" USR1; echo again' USR1; echo ready; for n in $(seq 600); do sleep 0.1; done`;
      const job = install(folder, shell, line);
      const { child, done } = job.start();
      for (const text of ['ready', 'again']) {
        await job.prints(text);
        await runnerIsReady(join(folder, 'jobs/job'));
        child.kill('SIGUSR1');
      }
      expect(await done).toBe(7);
      expect([job.read('log'), job.ending()]).toEqual(['ready\nsaved\nagain\n', '1 7 exit']);
    });

    test('waits for a logger that is held up, but not for a daemon', async ({ folder, expect }) => {
      const holdUp = `for each in /proc/[0-9]*; do [ ! $each/fd/0 -ef /proc/$$/fd/1 ] || held="$held \${each#/proc/}"; done
        kill -STOP $held; echo last; setsid sh -c "sleep 6; kill -CONT $held" >/dev/null 2>&1 & sleep 1`;
      const daemon = `setsid sh -c 'echo last; : >up; while [ -e up ]; do sleep 1; done' & until [ -e up ]; do sleep 0.1; done`;
      const jobs = [holdUp, daemon].map((line, index) => install(join(folder, `${index}`), shell, line));
      await Promise.all(jobs.map((job) => job.start().done));
      for (const job of jobs) expect(job.read('exit')).toMatch(/^1 0 exit \d+ 5\n$/);
    });

    // busybox cannot undo what it does to a background command.
    test.skipIf(shell === 'busybox')('lets a command be interrupted', async ({ folder, expect }) => {
      const job = install(folder, shell, 'trap "exit 5" INT; kill -INT $$');
      expect(await job.start().done).toBe(5);
    });

    test('kills a command that ignores TERM', async ({ folder, expect }) => {
      const job = install(folder, shell, 'trap "" TERM; echo ready; sleep 100');
      const { child, done } = job.start();
      await job.prints('ready');
      child.kill('SIGTERM');
      expect([await done, job.ending()]).toEqual([137, '1 137 signal']);
    });

    test('enforces a time limit', async ({ folder, expect }) => {
      const job = install(folder, shell, 'sleep 100', { timeLimitSeconds: 1 });
      expect(await job.start().done).toBe(124);
      expect(job.ending()).toMatch(/ timeout$/);
    });

    test('does not run if any line of setup fails', async ({ folder, expect }) => {
      const job = install(folder, shell, 'echo ran', {}, { setup: 'false\ntrue' });
      expect([await job.start().done, job.read('log')]).toEqual([125, 'sortie: setup failed with status 1\n']);
    });

    test('does not run from a damaged pack', async ({ folder, expect }) => {
      const job = install(folder, shell, 'echo ran');
      writeFileSync(job.pack, readFileSync(job.pack, 'latin1').replace('old', 'bad'), 'latin1');
      expect([await job.start().done, job.ending()]).toEqual([125, '1 125 setup']);
      expect(job.read('log')).toContain('is damaged');
      expect(job.read('launched')).toBeUndefined();
    });

    if (shell === 'busybox') {
      test("a listing of outputs that busybox could not write does not pass for the job's", async ({
        folder,
        expect,
      }) => {
        const job = install(folder, 'busybox', 'echo new >output; ln -s /dev/full ../outputs.new');
        await job.start().done;
        expect([job.ending(), existsSync(join(job.dir, 'outputs'))]).toEqual(['1 0 exit', false]);
      });
    }
  });
}
