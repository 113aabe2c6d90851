import { expect, test } from 'vitest';
import { asJob, parseListing, podNameIn } from '../../../src/backends/runai/listing.ts';

const ITEMS = [{ name: 'a', phase: 'Running', conditions: [{ type: 'Ready' }] }];
const pretty = (value) => JSON.stringify(value, null, 2);
const TABLE = 'NAME  STATUS   AGE  NODE  GPUs Allocated (Requested)\na     Running  1m         0 (0)\n';

test.each(
  Object.entries({
    'an envelope': pretty({ workloads: ITEMS, next: null }),
    'one line': JSON.stringify({ workloads: ITEMS }),
    'a bare array': pretty(ITEMS),
    'notices on both sides': `[WARN] old [v2]\n${pretty(ITEMS)}\n[INFO] update {now}\n`,
    'a notice in JSON': `{"level":"warn"}\n${pretty({ workloads: ITEMS })}\n{"level":"info"}`,
    'colour and CRLF': `\x1b[33mOld\x1b[0m\r\n${pretty(ITEMS).replaceAll('\n', '\r\n')}\r\n`,
    'a deleted namesake': pretty([{ name: 'a', phase: 'Failed', deletedAt: 'then' }, ...ITEMS]),
    'a table': `Showing jobs for project ada\n${TABLE}`,
  }),
)('reads %s', (_, output) => {
  expect(parseListing(output)).toEqual({ listed: [{ name: 'a', phase: 'running' }] });
});

test.each(['[]', '{"workloads": null}', pretty({ workloads: [] }), 'NAME  STATUS  AGE\n', 'No workloads found'])(
  'takes %j for no jobs',
  (output) => expect(parseListing(output)).toEqual({ listed: [] }),
);

test.each(
  Object.entries({
    nothing: '',
    'a notice alone': '[WARN] Please update',
    'another envelope': pretty({ items: ITEMS }),
    'items with no name': pretty([{ id: 1 }]),
    'a cut reply': pretty({ workloads: ITEMS }).slice(0, -8),
    'another table': 'Workload  Phase\na  Running',
  }),
)('never takes %s for the list', (_, output) => {
  expect(parseListing(output)).toBeUndefined();
});

test.each([
  ['completed', 'Complete'],
  ['succeeded', 'Complete'],
  ['fail', 'Failed'],
  ['timedout', 'Failed'],
  ['preempted', 'Failed'],
  ['error', undefined],
  ['terminating', undefined],
  ['hibernating', undefined],
])('the phase %s ends a job as %s', (phase, type) => {
  expect(asJob({ name: 'a', phase }).status.conditions[0]?.type).toBe(type);
});

test("a wait has Run:ai's words, also for a phase that is new", () => {
  const items = [
    { name: 'a', phase: 'Pending', phaseReason: 'OverLimit', phaseMessage: 'Too many' },
    { name: 'b', phase: 'Hibernating' },
    { name: 'c' },
  ];
  expect(parseListing(pretty(items)).listed.map((each) => asJob(each).waiting.detail)).toEqual([
    'Run:ai says it is pending: OverLimit: Too many',
    'Run:ai says it is hibernating.',
    'Run:ai says it is unknown.',
  ]);
});

test("finds the latest pod's name in a description", () => {
  expect(podNameIn(pretty({ name: 'a', pods: [{ name: 'a-0-0' }, { name: 'a-0-1' }] }), 'a')).toBe('a-0-1');
  expect(podNameIn(pretty({ name: 'a' }), 'a')).toBeUndefined();
});
