import { createHash, randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { stdinFrom } from '../support/cases.ts';
import { commandLinesWith } from '../support/processes.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { until } from '../support/world.ts';
import { sh } from './jobs.ts';

const IDLE = ['--', 'sleep', '300'];
const WORDS = ['', 'a b', '$HOME', "it's", '"', '\\n', 'two\nlines', '--json', 'é*'];

/** Waits until a running command has printed a match, and gives its first group. */
async function shows(running, pattern, stream = 'stdout') {
  const match = await until(`${pattern} on ${stream}`, () => {
    const found = pattern.exec(running[stream]);
    if (!found && running.child.exitCode !== null) throw new Error(`It ended first:\n${running[stream]}`);
    return found;
  });
  return match[1];
}

export function exec(it) {
  it("exec has the job's folder and environment, and its own streams and code", async ({
    world,
    expect,
    target,
    configure,
  }) => {
    configure({ setup: 'export FROM_SETUP="set up"' });
    const input = randomBytes(300_000);
    world.write({ 'sub/here': 'in sub\n', input });
    const flags = [...(target.hold?.flags ?? []), '-e', `WORD=a 'b'\n$c`];
    const job = await world.json(['run', '-d', ...flags, ...IDLE], { cwd: `${world.project}/sub` });
    const line = 'cat here; echo "$FROM_SETUP $WORD"; printf "[%s]" "$@"; sha256sum; printf complaint >&2; exit 6';
    const running = world.start(['exec', job.id, ...sh(line), 'sh', ...WORDS], { through: stdinFrom('input') });
    if (target.hold) {
      await shows(running, /queued/, 'stderr');
      await target.hold.release(job);
    }
    const digest = createHash('sha256').update(input).digest('hex');
    const stdout = `in sub\nset up a 'b'\n$c\n${WORDS.map((word) => `[${word}]`).join('')}${digest}  -\n`;
    expect(await running.done).toEqual({ code: 6, stdout, stderr: expect.stringMatching(/(^|\n)complaint$/) });
    expect(running.stderr).not.toContain('srun');

    expect(await world.sortie(['exec', job.id, '--', 'no-such-tool'])).toMatchObject({ code: 127 });
    expect(await world.sortie(['exec', job.id, ...sh('kill -KILL $$')])).toMatchObject({ code: 137 });
    const silent = world.start(['exec', job.id, ...sh('echo waiting; exec sleep 300')]);
    await shows(silent, /waiting/);
    silent.child.kill('SIGINT');
    expect(await silent.done).toMatchObject({ code: 130 });
    await world.json(['cancel', job.id]);
    const late = await world.sortie(['exec', job.id, '--', 'true']);
    expect(late).toMatchObject({ code: 125, stderr: expect.stringContaining('is over (cancelled)') });
  });
}

export function shell(it) {
  it('run --interactive opens a real terminal, and shell another', async ({ world, expect }) => {
    world.write({ here: 'the folder\n' });
    const hold = 'sortie run --interactive --time 5m -n desk -e WORD=yes';
    const terminal = onTerminal(world, `tty; stty rows 30 cols 100; ${hold}; echo "first $?"; sortie shell desk`);
    const device = await shows(terminal, /(\/dev\/pts\/\d+)/);
    await shows(terminal, /[$#] /);
    terminal.type('echo "$(cat here) $WORD $(stty size)"\r');
    await shows(terminal, /the folder yes 30 100/);

    terminal.resize(device, 40, 120);
    terminal.type(
      'until [ "$(stty size)" = "40 120" ]; do sleep 0.1; done; sh -c \'echo "re"sized; exec sleep 300\'\r',
    );
    await shows(terminal, /resized/);
    terminal.type('\x03');
    await shows(terminal, /resized[\s\S]*[$#] /);
    terminal.type('echo "status $?"; exit 5\r');
    await shows(terminal, /status 130[\s\S]*goes on[\s\S]*first 5[\s\S]*[$#] /);
    terminal.type('exit 6\r');
    expect(await terminal.done).toEqual({ code: 6, stdout: expect.not.stringContaining('srun') });
    expect(await world.json(['status', 'desk'])).toMatchObject({ state: 'running', interactive: true });
  });

  it('run --interactive with no terminal waits for the job, and prints its id', async ({ world, expect }) => {
    expect(await world.sortie(['run', '--interactive'])).toMatchObject({ code: 2 });
    const run = await world.sortie(['run', '--interactive', '--time', '5m']);
    expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining('sortie shell') });
    expect(await world.json(['status', run.stdout.trim()])).toMatchObject({ state: 'running' });
  });
}

/** Below the range from which the kernel picks, and that of `MASTER_PORT`. Jobs on one host share their ports. */
const somePort = () => randomInt(10_000, 20_000);

const ECHO = '#!/bin/sh\nprintf "Content-Type: text/plain\\r\\n\\r\\n"; head -c "$CONTENT_LENGTH" | sha256sum\n';

/** `address` is the one on which the job's server listens. */
export function forwarding(it, address) {
  it(`--port carries HTTP to a server on ${address}, with large bodies both ways`, async ({ world, expect }) => {
    const port = somePort();
    world.write({ 'cgi-bin/digest': ECHO }, 0o755);
    const serve = `seq 500000 >large; busybox httpd -f -p ${address}:${port} & until busybox nc 127.0.0.1 ${port} -e true; do sleep 0.1; done 2>/dev/null; echo up; wait`;
    const run = world.start(['run', '--outputs', 'none', '--port', `0:${port}`, ...sh(serve)]);
    const url = `http://127.0.0.1:${await shows(run, /localhost:(\d+)/, 'stderr')}`;
    await shows(run, /up/);
    const body = randomBytes(3_000_000);
    const [large, digest] = await Promise.all(
      [fetch(`${url}/large`), fetch(`${url}/cgi-bin/digest`, { method: 'POST', body })].map(async (response) =>
        (await response).text(),
      ),
    );
    expect(large === Array.from({ length: 500_000 }, (_, index) => `${index + 1}\n`).join('')).toBe(true);
    expect(digest).toBe(`${createHash('sha256').update(body).digest('hex')}  -\n`);
    await world.json(['cancel', 'project']);
    expect(await run.done).toMatchObject({ code: 143, stderr: expect.not.stringContaining('does not answer') });
  });
}

export function forwardCommand(it) {
  it('forward tells of a port in use and of a silent one, and ends with the job', async ({ world, expect }) => {
    const port = somePort();
    world.write({ 'index.html': 'hello' });
    const id = await world.submit(sh(`until [ -e go ]; do sleep 0.2; done; busybox httpd -f -p ${port}`));
    const taken = createServer().listen(0, '127.0.0.1').unref();
    await once(taken, 'listening');
    const refused = await world.sortie(['forward', id, `${(taken.address() as { port: number }).port}:${port}`]);
    taken.close();
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('is in use') });

    const forward = world.start(['forward', id, `0:${port}`]);
    const url = `http://127.0.0.1:${await shows(forward, /localhost:(\d+)/, 'stderr')}`;
    await expect(fetch(url)).rejects.toThrow();
    await shows(forward, /does not answer/, 'stderr');
    await world.sortie(['exec', id, '--', 'touch', 'go']);
    expect(await (await until('the server', () => fetch(url).catch(() => {}))).text()).toBe('hello');
    await world.json(['cancel', id]);
    expect(await forward.done).toMatchObject({ code: 0, stderr: expect.stringContaining('cancelled') });
  });
}

export function relay(it) {
  it('a connection that its client drops leaves no step behind', async ({ world, expect }) => {
    const port = somePort();
    const serve = `import socket, time
server = socket.create_server(('127.0.0.1', ${port}))
print('up', flush=True)
connection, _ = server.accept()
connection.send(b'hello')
time.sleep(300)`;
    const run = world.start(['run', '--port', `0:${port}`, '--', 'python3', '-c', serve]);
    await shows(run, /up/);
    const socket = connect(Number(await shows(run, /localhost:(\d+)/, 'stderr')), '127.0.0.1');
    expect(String(await once(socket, 'data'))).toBe('hello');
    const steps = () => commandLinesWith('/dev/tcp/').filter((line) => line.includes(`\0${port}\0`));
    expect(steps()).not.toEqual([]);
    socket.destroy();
    await until('the step to end', () => steps().length === 0);
  });
}
