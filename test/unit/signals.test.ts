import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, inject } from 'vitest';
import { readTextIfAny } from '../../src/system/files.ts';
import { test } from '../support/folder.ts';
import { heard, LISTENER } from '../support/listener.ts';
import { runnerIsReady } from '../support/processes.ts';
import { install, stopOnceUp } from '../support/runner.ts';
import { until } from '../support/world.ts';

/** Rings the runner's alarm, once it has started all that it needs. */
const WARNING_IS_DUE = 'until [ -e /proc/$PPID/fd/7 ]; do sleep 0.1; done; kill -ALRM $PPID';
/** Node catches TERM unless a listener has come and gone. */
const WORKER = `const f = () => {}; process.on('SIGTERM', f).off('SIGTERM', f); console.log('up'); setTimeout(f, 1e5);`;
const REQUEUE = { requeue: { mostAttempts: 10, warnSignal: 'USR1', warnSeconds: 100 } };

/** Starts a command in which `$listen` is a listener, and gives the job once that is up. */
async function start(folder, shell, line, settings = {}, keys = {}) {
  writeFileSync(join(folder, 'listen.sh'), LISTENER);
  const file = join(folder, 'heard');
  const env = { listen: `sh ${folder}/listen.sh ${file}`, here: folder };
  const job = install(folder, shell, line, { graceSeconds: 30, ...settings }, { env, ...keys });
  const running = job.start();
  await until('the listener', () => existsSync(file));
  await runnerIsReady(job.dir);
  return { ...job, ...running, lines: () => readTextIfAny(file).trimEnd().split('\n') };
}

for (const [shell] of inject('shells').map((command) => command.split(' '))) {
  describe.runIf(process.platform === 'linux').concurrent(`signals under ${shell}`, () => {
    test.for([
      ['under a shell that dies of it', '$listen; echo after'],
      ['under a shell with a trap of its own', `trap 'echo mine' TERM; $listen & wait; wait`],
      ['under a shell that passes it on', `trap 'sleep 0.3; kill -TERM $!' TERM; $listen & wait; wait`],
      ['under a shell that passes it on and ends', `trap 'kill -TERM $!' TERM; SAVE_SECONDS=3 $listen & wait`],
      ['in a session of its own', 'setsid $listen & wait'],
      ...(shell === 'busybox' ? [] : [['under timeout', 'timeout 300 $listen; echo after']]),
    ])('TERM reaches a program %s once, and it has its grace', async ([, line], { folder, expect }) => {
      const job = await start(folder, shell, line);
      job.child.kill('SIGTERM');
      await job.done;
      expect(job.lines()).toEqual(heard('TERM'));
    });

    test('filters last for the last lines of a program that saves', async ({ folder, expect }) => {
      const filters = 'grep -v noise | while read -r line; do echo "$line"; done | tee copy';
      const job = await start(folder, shell, `(trap 'echo last' TERM; $listen) 2>/dev/null | ${filters}`);
      job.child.kill('SIGTERM');
      await job.done;
      expect(job.read('log')).toContain('last\n');
    });

    test('the workers of a program that handles TERM last until it has saved', async ({ folder, expect }) => {
      const program = `const worker = require('node:child_process').spawn(process.execPath, ['-e', process.env.WORKER], { stdio: 'inherit' });
        process.on('SIGTERM', () => setTimeout(() => { console.log('saved', worker.signalCode); process.exit(); }, 500));`;
      const job = install(
        folder,
        shell,
        `${process.execPath} -e "$PROGRAM"`,
        { graceSeconds: 30 },
        { env: { PROGRAM: program, WORKER } },
      );
      await stopOnceUp(job);
      expect(job.read('log')).toContain('saved null\n');
    });

    test('a program that waits for its workers to end can still save', async ({ folder, expect }) => {
      const program = `process.on('SIGTERM', () => {});
        require('node:child_process').spawn(process.execPath, ['-e', process.env.WORKER], { stdio: 'inherit' })
          .on('exit', (_, signal) => console.log('saved after', signal));`;
      const env = { PROGRAM: program, WORKER };
      const job = install(
        folder,
        shell,
        `${process.execPath} -e "$PROGRAM"`,
        { graceSeconds: 4, schedulerKills: true },
        { env },
      );
      await stopOnceUp(job);
      expect(job.read('log')).toContain('saved after SIGTERM\n');
    });

    test.for([
      ['passes it on and exits', `trap 'kill -TERM $!; exit 0' TERM; sleep 300 & SAVE_SECONDS=3 $listen & wait`],
      ['keeps it to itself', `trap 'echo mine' TERM; SAVE_SECONDS=3 $listen & wait`],
      ['dies of it', 'SAVE_SECONDS=3 $listen; echo after'],
    ])(
      'a program has one TERM and its grace if its script is warned by TERM, and %s',
      async ([, line], { folder, expect }) => {
        const job = await start(folder, shell, line, {
          schedulerKills: true,
          warnsByTerm: true,
          graceSeconds: 300,
        });
        job.child.kill('SIGTERM');
        await job.done;
        expect(job.lines()).toEqual(heard('TERM'));
      },
    );

    test('a job that ends at a warning does not wait for a helper', async ({ folder, expect }) => {
      const line = `trap 'kill -USR1 $!' USR1; sleep 300 & ENDS_AT_WARNING=yes $listen & wait $!`;
      const job = await start(folder, shell, line);
      job.child.kill('SIGUSR1');
      await job.done;
      expect(job.lines()).toEqual(heard('USR1'));
    });

    test('TERM is not passed on where the scheduler sends it to every process', async ({ folder, expect }) => {
      const job = await start(folder, shell, 'echo $$; exec $listen', { schedulerKills: true });
      await job.prints('\n');
      const leader = job.read('log').trim();
      const children = readTextIfAny(`/proc/${job.child.pid}/task/${job.child.pid}/children`).trim().split(' ');
      for (const pid of [job.child.pid, ...children.filter((pid) => pid !== leader), `-${leader}`])
        process.kill(Number(pid), 'SIGTERM');
      await job.done;
      expect(job.lines()).toEqual(heard('TERM'));
    });

    test('a warning goes to the workers of a launcher that has no handler, and spares it', async ({
      folder,
      expect,
    }) => {
      // As torchrun does, it keeps its worker in a session of its own.
      const launcher = `ENDS_AT_WARNING=yes awk 'BEGIN { system("exec setsid " ENVIRON["listen"] " >/dev/null"); print "outlived" }' | cat`;
      const job = await start(folder, shell, launcher, { timeLimitSeconds: 300 }, REQUEUE);
      job.child.kill('SIGALRM');
      await job.done;
      expect(job.lines()).toEqual(heard('USR1'));
      if (shell !== 'busybox') expect(job.read('log')).toContain('outlived\n');
    });

    test.for([
      ['only logs', 'echo step >>train.log', 3],
      ['saves as it goes', 'echo step >>last.ckpt', 4],
    ])(
      'a command that %s, and that the warning kills, gets its attempts',
      async ([, line, attempts], { folder, expect }) => {
        const functions = 'go_again() { exec sh "$dir/runner.sh" "$dir"; }\n';
        const keys = { requeue: { ...REQUEUE.requeue, mostAttempts: 4 } };
        const job = install(
          folder,
          shell,
          `sleep 1.1; ${line}; ${WARNING_IS_DUE}; exec sleep 100`,
          { timeLimitSeconds: 300, startsAttempts: true, functions },
          keys,
        );
        await job.start().done;
        expect(job.ending()).toBe(`${attempts} 138 timeout`);
        expect(job.read('log').match(/killed the command, which has no handler for USR1/g)).toHaveLength(attempts);
        expect(job.read('log').includes('saved nothing')).toBe(attempts === 3);
      },
    );
  });
}
