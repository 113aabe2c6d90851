import { expect, test } from 'vitest';
import { goalOf, workloadOf } from '../../../src/load/request.ts';

test("a resumed run, whose request names no workload, waits for the stored one's last stage", async () => {
  const stageFor = async (sleep, request = {}) => goalOf(request, await workloadOf({ sleep }, '.')).stage;
  expect([await stageFor('infinity'), await stageFor('5s')]).toEqual(['started', 'finished']);
  expect(await stageFor('5s', { until: 'started' })).toBe('started');
});
