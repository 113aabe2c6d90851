import { createHash, randomBytes } from 'node:crypto';
import { createServer } from 'node:net';
import { afterAll, beforeAll, describe } from 'vitest';
import { PodShell } from '../../src/transport/kube/pod-shell.ts';
import { watchObjects } from '../../src/transport/kube/watch.ts';
import {
  CERTIFICATE,
  clientOf,
  IMAGE,
  kubectl,
  SERVER,
  startGatedJob,
  uniqueName,
  useKube,
  whoAmI,
} from '../support/api-access.ts';
import { answerStatus, apiRelay, httpProxy, serve, socksProxy } from '../support/api-servers.ts';
import { openInPod } from '../support/kube-admin.ts';
import { test, until } from '../support/world.ts';

const { host: ADDRESS, hostname: IP } = new URL(SERVER.server);
const NAMESPACE = '/api/v1/namespaces/research';
const pod = uniqueName();

beforeAll(async () => {
  await kubectl(['run', pod, '--image', IMAGE, '--restart=Never', '--', 'sh', '-c', 'echo ready; exec sleep 600']);
  await kubectl(['wait', '--for=condition=Ready', '--timeout=100s', `pod/${pod}`]);
});
afterAll(() => kubectl(['delete', 'pod', pod, '--wait=false', '--grace-period=1']));

async function expectLogAndExec(api, expect) {
  let log = '';
  for await (const chunk of api.stream(`${NAMESPACE}/pods/${pod}/log`, {}, 60_000)) log += chunk;
  expect(log).toBe('ready\n');
  const bytes = randomBytes(300_000);
  const shell = new PodShell(api, `${NAMESPACE}/pods/${pod}`, pod);
  let reply = '';
  for await (const { data } of shell.stream({ script: 'sha256sum', input: () => [bytes] })) reply += data;
  expect(reply).toBe(`${createHash('sha256').update(bytes).digest('hex')}  -\n`);
}

describe.concurrent('the way to the API', () => {
  // The two that wait out a silence come first, so that the rest run meanwhile.
  test.for([
    ['goes quiet', (response) => response.flushHeaders()],
    ['expires inside a 200', (response) => response.end('{"type":"ERROR","object":{"kind":"Status","code":410}}\n')],
    ['is reset', (response) => response.write('{"type":"ADD', () => response.destroy())],
    ['is forbidden', (response) => answerStatus(response, 403)],
  ])('K1: a watch that %s misses no change', async ([, spoil], { world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const name = uniqueName();
    const direct = clientOf(world);
    const path = `${NAMESPACE}/configmaps`;
    const watches = () => relay.requests.filter(({ url }) => url.includes('watch=true')).length;
    relay.intercept = async (request, response, forward) => {
      if (!request.url.includes('watch=true')) return forward();
      const isFirst = watches() === 1;
      await (isFirst
        ? direct.call(path, { method: 'POST', body: { metadata: { name } } })
        : direct.call(`${path}/${name}`, { method: 'DELETE' }));
      return isFirst ? spoil(response) : forward();
    };
    const counts = [];
    for await (const objects of watchObjects(clientOf(world, relay), path, {
      fieldSelector: `metadata.name=${name}`,
    })) {
      if (counts.push(objects.length) === 3) break;
    }
    expect({ counts, watches: watches() }).toEqual({ counts: [0, 1, 0], watches: 2 });
  });

  test('K9: a proxy that never answers does not hang the command', async ({ world, expect, onTestFinished }) => {
    const { port } = await serve(createServer(), onTestFinished);
    useKube(world, { cluster: { ...SERVER, 'proxy-url': `http://127.0.0.1:${port}` } });
    expect(await world.json(['check'])).toMatchObject([{ error: { kind: 'unreachable' } }]);
  });

  test('K2: a log that is cut again and again loses and repeats nothing', async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    let cuts = 0;
    relay.intercept = (request, response, forward) => {
      if (!/\/log\?.*follow=true/.test(request.url)) return forward();
      forward((answer) => {
        response.writeHead(answer.statusCode);
        let last = Buffer.alloc(0);
        // Holding half of each chunk back puts the cut inside a line.
        answer
          .on('error', () => {})
          .on('data', (chunk) => {
            response.write(Buffer.concat([last, chunk.subarray(0, chunk.length >> 1)]));
            last = chunk.subarray(chunk.length >> 1);
          });
        answer.once('data', () =>
          setTimeout(() => {
            answer.destroy();
            cuts++ % 2 ? response.end() : response.destroy();
          }, 300),
        );
      });
    };
    useKube(world, relay, { workspace: 'none' });
    // Each long line takes a second, so a resumed stream starts in the middle of one.
    const script = `long() { head -c 40000 /dev/zero | tr '\\0' x; }
for i in 1 2 3 4; do seq $i"000" $i"200"; yes same | head -n 50; long; sleep 1; long; echo; done
until [ -e /tmp/go ]; do sleep 0.2; done; printf end`;
    const rounds = [1, 2, 3, 4].map((round) => {
      const numbers = Array.from({ length: 201 }, (_, index) => `${round * 1000 + index}\n`);
      return `${numbers.join('')}${'same\n'.repeat(50)}${'x'.repeat(80_000)}\n`;
    });
    const run = world.start(['run', '--', 'sh', '-c', script]);
    await until('a stream to be cut', () => cuts > 0);
    openInPod('research', (await world.json(['status'])).id, ': >/tmp/go');
    const { code, stdout } = await run.done;
    const brief = (text) => text.replace(/x+/g, (run) => `${run.length} x`);
    expect({ code, log: brief(stdout) }).toEqual({ code: 0, log: brief(`${rounds.join('')}end`) });
  });

  test("K13: a job whose create's reply is lost runs once", async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const statuses = [];
    relay.intercept = (request, response, forward) => {
      if (request.method !== 'POST' || !request.url.includes('/jobs')) return forward();
      forward((answer) => {
        statuses.push(answer.statusCode);
        response.destroy();
      });
    };
    useKube(world, relay);
    expect(await world.sortie(['run', '--', 'echo', 'once'])).toMatchObject({ code: 0, stdout: 'once\n' });
    expect(statuses).toEqual([201]);
  });

  test('an API that is out of reach makes a job stale, never finished', async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const { intercept } = relay;
    useKube(world, relay);
    const { run, id, release } = startGatedJob(world);
    await until('the job to print', id);
    for (const outage of [
      (response) => response.destroy(),
      (response) => answerStatus(response, 503),
      (response) => response.writeHead(404).end('<html>No such route</html>'),
      (response) => response.end('{}'),
    ]) {
      relay.intercept = (_request, response) => outage(response);
      relay.drop();
      const job = await until('the job to be stale', async () => (await world.json(['ls'])).find(({ stale }) => stale));
      expect(job.exitCode).toBe(null);
      relay.intercept = intercept;
      await until('the job to be fresh', async () => !(await world.json(['status', id()])).stale);
    }
    await release();
    expect(await run.done).toMatchObject({ code: 0, stdout: `before ${id()}\nafter\n` });
  });

  test("a gateway's 404 is not taken for Kubernetes' own", async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const api = clientOf(world, relay);
    for (const path of [`${NAMESPACE}/pods/absent`, '/apis/absent.example.org'])
      await expect(api.call(path)).rejects.toMatchObject({ status: 404 });
    relay.intercept = (_request, response) => response.writeHead(404).end('404 page not found\n');
    await expect(api.call(`${NAMESPACE}/pods/${pod}`)).rejects.toMatchObject({ kind: 'unreachable' });
  });

  test('a 429 is tried again', async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    relay.intercept = (_request, response, forward) =>
      relay.requests.length <= 2 ? answerStatus(response, 429, { 'retry-after': '1' }) : forward();
    expect(await whoAmI(clientOf(world, relay))).toMatchObject({ username: 'ada' });
    expect(relay.requests).toHaveLength(3);
  });

  test('requests share a connection, also after a refusal', async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const api = clientOf(world, relay);
    for (let round = 0; round < 5; round++) {
      await whoAmI(api);
      await expect(api.call(`${NAMESPACE}/pods/absent`)).rejects.toMatchObject({ status: 404 });
    }
    expect(relay.connections).toBe(1);
  });

  test('exec works with a client certificate', ({ world, expect }) =>
    expectLogAndExec(clientOf(world, { user: CERTIFICATE }), expect));

  test('exec works where the server has only protocol v4', async ({ world, expect, onTestFinished }) => {
    const relay = await apiRelay(SERVER, onTestFinished, { protocol: 'v4.channel.k8s.io' });
    await expectLogAndExec(clientOf(world, relay), expect);
    expect(relay.protocols).toEqual(['v4.channel.k8s.io']);
  });

  test.for([
    ['HTTP', httpProxy],
    ['SOCKS5', socksProxy],
  ])('K9: requests, logs and exec go through a proxy by %s', async ([, start], { world, expect, onTestFinished }) => {
    const proxy = await start(SERVER.server, onTestFinished);
    const api = clientOf(world, { user: CERTIFICATE }, { HTTPS_PROXY: proxy.url });
    await whoAmI(api);
    await expectLogAndExec(api, expect);
    // Exec takes over the one connection that the others shared.
    expect(proxy.asked).toEqual([ADDRESS]);
  });

  test('K9: NO_PROXY exempts a server, and proxy-url beats both variables', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const ambient = await httpProxy(SERVER.server, onTestFinished);
    const own = await socksProxy(SERVER.server, onTestFinished);
    const env = { HTTPS_PROXY: ambient.url, NO_PROXY: `example.org, ${IP}/24` };
    await whoAmI(clientOf(world, {}, env));
    expect([ambient.asked, own.asked]).toEqual([[], []]);
    useKube(world, { cluster: { ...SERVER, 'proxy-url': own.url } });
    expect(await world.sortie(['login'], { env })).toMatchObject({ code: 0 });
    expect([ambient.asked, own.asked]).toEqual([[], [ADDRESS]]);
  });

  test.for([
    ['HTTP', httpProxy],
    ['SOCKS5', socksProxy],
  ])(
    "K9: behind a proxy by %s, a certificate must name the server's address",
    async ([, start], { world, expect, onTestFinished }) => {
      const askThroughProxy = async (address) => {
        const { cluster } = await apiRelay(SERVER, onTestFinished, { address });
        const proxy = await start(cluster.server, onTestFinished);
        return whoAmI(clientOf(world, { cluster: { ...cluster, server: SERVER.server, 'proxy-url': proxy.url } }));
      };
      expect(await askThroughProxy(IP)).toMatchObject({ username: 'ada' });
      await expect(askThroughProxy('127.0.0.1')).rejects.toThrow(/does not match/);
    },
  );

  test("K9: a proxy's refusal is an outage, and its password is not shown", async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const ask = (url) => whoAmI(clientOf(world, {}, { https_proxy: url }));
    const { url } = await httpProxy(SERVER.server, onTestFinished, { login: 'ada:p@ss' });
    expect(await ask(url.replace('http://', 'ada:p%40ss@'))).toMatchObject({ username: 'ada' });
    await expect(ask(url.replace('//', '//ada:wrong@'))).rejects.toMatchObject({
      kind: 'unreachable',
      message: 'Cannot reach kube: the proxy answers HTTP 407.',
    });
    const closed = await httpProxy(SERVER.server, onTestFinished, { refusal: 403 });
    await expect(ask(closed.url)).rejects.toMatchObject({ kind: 'unreachable' });
  });
});
