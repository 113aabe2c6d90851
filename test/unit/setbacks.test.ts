import { vi } from 'vitest';
import { lagWindow } from '../../src/engine/results/lag.ts';
import { SortieError } from '../../src/errors.ts';
import { apply } from '../../src/model/apply.ts';
import { lazy } from '../../src/text/lazy.ts';
import { test } from '../support/folder.ts';

const HOUR_MS = 3_600_000;

const queued = (project, id) => ({
  kind: 'single',
  id,
  project,
  submittedAt: '2026-01-01T00:00:00.000Z',
  cluster: { type: 'local', name: 'here', pollSeconds: 1 },
  spec: { name: id, command: { kind: 'shell', line: '' }, links: {}, outputs: [], limits: {} },
  status: { state: 'queued', attempt: 1 },
});

const fail = (kind, message) => {
  throw new SortieError(kind, message);
};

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
    const record = apply(
      job,
      { type: 'reported', status: { state: 'succeeded', attempt: 1, endedAt } },
      new Date().toISOString(),
    );
    expect(lagWindow({ supports: { lagSeconds: 60 } }, record)()).toBe(true);
    vi.setSystemTime(Date.now() + 61_000);
    expect(lagWindow({ supports: { lagSeconds: 60 } }, record)()).toBe(false);
  }
});
