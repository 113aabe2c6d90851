import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { basename, join } from 'node:path';
import { parse } from 'yaml';
import { IMAGE, useKube } from './kube.mjs';
import { COMMAND } from './workspace.mjs';

export const AT_ONCE = 8;

/** The time of a whole `load run --submit-only`, after which its workloads are removed. */
export async function timeLoad(workspace, round, count, flags, env) {
  const out = join(workspace.root, `out-${round}`);
  const args = ['load', 'run', '-y', '--json', '--count', `${count}`, '--out', out, ...flags];
  const { ms, stdout } = await workspace.run([COMMAND, ...args], { env });
  assert.equal(JSON.parse(stdout).accepted, count);
  await workspace.sortie(['load', 'clean', '-y', out]);
  return ms;
}

export async function inTurns(count, work) {
  let next = 0;
  const began = performance.now();
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (next < count) await work(next++);
    }),
  );
  return performance.now() - began;
}

/** Both sides make suspended Jobs outside any queue. Kueue's work on queued ones would take most of a small machine. */
export async function useHeldJobs(workspace) {
  const { kubectl, labels, cluster } = await useKube(workspace);
  workspace.configure({
    defaults: { on: 'kube' },
    clusters: { kube: { ...cluster, labels, patch: { spec: { suspend: true } } } },
  });
  const { clusters, users } = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  const { server, ...trust } = clusters[0].cluster;
  const ca = trust['certificate-authority']
    ? readFileSync(trust['certificate-authority'])
    : Buffer.from(trust['certificate-authority-data'], 'base64');
  const prefix = basename(workspace.root).toLowerCase();
  const container = {
    name: 'job',
    image: IMAGE,
    command: ['sleep', '1'],
    resources: { limits: { 'nvidia.com/gpu': '2' } },
  };
  const manifest = (name) =>
    JSON.stringify({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: `${prefix}-${name}`, labels },
      spec: { suspend: true, template: { spec: { restartPolicy: 'Never', containers: [container] } } },
    });
  const agent = new Agent({ keepAlive: true, ca });
  workspace.onDispose(async () => agent.destroy());
  const call = (method, path, body) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${users[0].user.token}`, 'content-type': 'application/json' };
      const answered = (response) =>
        response
          .resume()
          .on('end', () =>
            response.statusCode < 300 ? resolve() : reject(new Error(`${method}: ${response.statusCode}`)),
          );
      request(`${server}/apis/batch/v1/namespaces/research/jobs${path}`, { method, agent, headers }, answered)
        .on('error', reject)
        .end(body);
    });
  const timeAndRemove = async (round, count, create) => {
    const ms = await inTurns(count, (index) => create(`${round}-${index}`));
    await inTurns(count, (index) => call('DELETE', `/${prefix}-${round}-${index}?propagationPolicy=Background`));
    return ms;
  };
  return {
    flags: ['--gpus', '2'],
    byPost: (round, count) => timeAndRemove(round, count, (name) => call('POST', '', manifest(name))),
    byKubectl: (round, count) =>
      timeAndRemove(round, count, (name) => {
        writeFileSync(join(workspace.root, name), manifest(name));
        return kubectl('apply', '-f', join(workspace.root, name));
      }),
  };
}
