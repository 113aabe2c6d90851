import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'vitest';
import { KubeApi } from '../../../src/transport/kube/api.ts';

const JOBS = '/apis/batch/v1/jobs';

test.for([
  ['knows no roles yet is out of reach', () => true, { kind: 'unreachable' }],
  ['has just learned its roles is asked again', (_, count) => count === 1, { items: [] }],
  ['denies only this is believed', (path) => path === JOBS, { kind: 'cluster', status: 403 }],
])('a server that %s', async ([, denies, outcome], { expect, onTestFinished }) => {
  let count = 0;
  const server = createServer(({ url }, response) => {
    const denial = { kind: 'Status', message: `forbidden: User "ada" cannot get path "${url}"` };
    response.statusCode = denies(url, ++count) ? 403 : 200;
    response.end(JSON.stringify(response.statusCode === 403 ? denial : { items: [] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const context = {
    user: { entry: {} },
    server: { file: 'config', entry: { server: `http://127.0.0.1:${server.address().port}` } },
  };
  const api = new KubeApi({ cluster: 'kube', context, env: {}, home: '', interactive: false });
  expect(await api.call(JOBS).catch((error) => error)).toMatchObject(outcome);
  expect(count).toBeLessThan(4);
});
