import { vi } from 'vitest';
import { tend } from '../../src/engine/background/tend.ts';
import { Context } from '../../src/engine/context.ts';
import { refresh } from '../../src/engine/reconcile/observe.ts';
import { lagWindow } from '../../src/engine/results/lag.ts';
import { advance } from '../../src/engine/transitions.ts';
import { SortieError } from '../../src/errors.ts';
import { lazy } from '../../src/text/lazy.ts';
import { test } from '../support/folder.ts';

const HOUR_MS = 3_600_000;

const contextIn = (folder) => new Context({ cwd: folder, env: { SORTIE_HOME: `${folder}/state` } });
const queued = (project, id) => ({
  id,
  project,
  submittedAt: '2026-01-01T00:00:00.000Z',
  cluster: { type: 'local', name: 'here', pollSeconds: 1 },
  spec: { name: id, command: { kind: 'shell', line: '' }, links: {}, outputs: [], limits: {} },
  status: { state: 'queued', attempt: 1 },
});

/** Refreshes five queued jobs on a cluster that says all are running, unless `before` throws. */
async function refreshWith(folder, before, cancel = async () => {}) {
  const context = contextIn(folder);
  const records = ['a', 'b', 'c', 'd', 'e'].map((id) => ({
    ...queued(folder, id),
    placement: { nativeId: id },
    cancelRequested: id === 'e',
  }));
  for (const record of records) context.ledger.add(record);
  let queries = 0;
  const observe = async (jobs) => {
    queries++;
    before(jobs.map(({ id }) => id));
    return jobs.map(() => ({ status: { state: 'running', attempt: 1 } }));
  };
  context.backend = async () => ({ observe, cancel });
  await refresh(context, records);
  const states = context.ledger.rereadAll(records).map(({ status, staleBecause }) => staleBecause ?? status.state);
  return { states, queries };
}

const fail = (kind, message) => {
  throw new SortieError(kind, message);
};

test('a job that cannot be observed or cancelled makes no other stale', async ({ folder, expect }) => {
  const unreadable = (ids) => ids.includes('b') && fail('cluster', 'b is unreadable');
  const { states } = await refreshWith(folder, unreadable, async () => fail('cluster', 'no cancel'));
  expect(states).toEqual(['running', 'b is unreadable', 'running', 'running', 'no cancel']);
});

for (const [kind, queries] of Object.entries({ unreachable: 1, cluster: 3 }))
  test(`a failure of the kind ${kind} for all jobs does not cost a query for each`, async ({ folder, expect }) => {
    expect(await refreshWith(folder, () => fail(kind, 'down'))).toEqual({ states: Array(5).fill('down'), queries });
  });

test('a held job whose cluster drops out as it is sent is sent later', async ({ folder, expect }) => {
  const context = contextIn(folder);
  const held = { ...queued(folder, 'a'), isHeld: true };
  context.ledger.add(held);
  let sends = 0;
  const submit = async () => (++sends === 1 ? fail('unreachable', 'down') : { nativeId: '7' });
  context.backend = async () => ({ connect: async () => {}, plan: () => ({ text: '' }), submit });
  await tend(context, held, { secrets: [{}] });
  const { status, placement, staleBecause } = context.ledger.reread(held);
  expect([status.state, placement, staleBecause]).toEqual(['queued', { nativeId: '7' }, undefined]);
});

test('a rejected promise is not kept, and a fulfilled one is', async ({ expect }) => {
  let calls = 0;
  const value = lazy(async () => (++calls === 1 ? fail('unreachable', 'down') : calls));
  await expect(value()).rejects.toThrow('down');
  expect([await value(), await value()]).toEqual([2, 2]);
});

test("a lagging disk is waited for as long as its lag, whatever the cluster's clock says", ({
  expect,
  onTestFinished,
}) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  for (const skew of [HOUR_MS, -HOUR_MS]) {
    const endedAt = new Date(Date.now() + skew).toISOString();
    const job = queued('project', 'a');
    const record = { ...job, ...advance(job, { state: 'succeeded', attempt: 1, endedAt }) };
    expect(lagWindow({ lagSeconds: 60 }, record)()).toBe(true);
    vi.setSystemTime(Date.now() + 61_000);
    expect(lagWindow({ lagSeconds: 60 }, record)()).toBe(false);
  }
});
