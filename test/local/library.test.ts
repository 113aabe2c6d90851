import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inject } from 'vitest';
import { test } from '../support/world.ts';

const entry = () => join(inject('dist'), 'index.js');
const optionsOf = (world) => ({ cwd: world.project, env: world.env });

test.concurrent('submits, waits, lists, pulls and cleans', async ({ world, expect }) => {
  const sortie = await import(entry());
  const options = optionsOf(world);
  const request = { command: 'echo "$WORD" | tee result; exit 3', env: { WORD: 'hello' }, name: 'lib' };
  expect((await sortie.dryRun(request, options)).request).toContain('hello');
  const { id } = await sortie.submit(request, options);

  let log = '';
  const onLog = (chunk) => {
    log += chunk;
  };
  const job = await sortie.wait(id, { ...options, onLog });
  expect(job).toMatchObject({ id, state: 'failed', exitCode: 3 });
  expect([log, world.output(id, 'result')]).toEqual(['hello\n', 'hello\n']);
  expect(await sortie.list(options)).toEqual([await world.json(['status', id])]);
  expect(await sortie.pull('lib', options)).toMatchObject({ alreadyHome: 1 });
  expect((await sortie.gc(options)).removed).toEqual([{ id, cluster: 'local' }]);
});

test.concurrent('stops waiting on a signal, and throws errors that say their kind', async ({ world, expect }) => {
  const { submit, wait, cancel, SortieError } = await import(entry());
  const options = optionsOf(world);
  const refusal = await submit({ command: ['true'], gpu: 1 }, options).catch((error) => error);
  expect(refusal).toBeInstanceOf(SortieError);
  expect(refusal).toMatchObject({ kind: 'usage', hint: expect.stringContaining('gpus') });

  const { id } = await submit({ command: 'echo up; sleep 100' }, options);
  const stop = new AbortController();
  const waiting = wait(id, { ...options, signal: stop.signal, onLog: () => stop.abort() });
  await expect(waiting).rejects.toMatchObject({ kind: 'interrupted' });
  expect(await cancel([id], options)).toMatchObject([{ state: 'cancelled' }]);
});

test.concurrent('prints nothing, and lets its caller exit', async ({ world, expect }) => {
  world.write({
    'main.mjs': `import { submit, wait } from ${JSON.stringify(entry())};
      const job = await wait((await submit({ command: 'echo log' })).id);
      process.stdout.write(job.state);`,
  });
  const printed = await promisify(execFile)(process.execPath, ['main.mjs'], optionsOf(world));
  expect(printed).toEqual({ stdout: 'succeeded', stderr: '' });
});

test.concurrent('refuses wholeFolder and autoPull where they cannot hold', async ({ world, expect }) => {
  const { submit, list } = await import(entry());
  const autoPull = { logName: 'run.log' };
  world.configure({ clusters: { other: { type: 'local' } } });
  for (const [request, more, cause] of [
    [{ sweep: ['n=1,2'] }, { autoPull }, 'this is a sweep'],
    [{ on: ['local', 'other'] }, { autoPull }, 'this is a race'],
    [{ sync: 'none' }, { wholeFolder: { except: [] } }, 'takes no snapshot'],
    [{}, { autoPull: { logName: '../run.log' } }, 'cannot have the name'],
  ] as const)
    await expect(submit({ command: 'true', ...request }, { ...optionsOf(world), ...more })).rejects.toThrow(cause);
  expect(await list(optionsOf(world))).toEqual([]);
});
