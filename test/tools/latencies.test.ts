import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { loadReport } from '../../src/load/report/index.ts';
import { test } from '../support/folder.ts';
import { busyJournal, writeResults } from '../support/load-results.ts';

/** Works from the journal and from the definition, with no rank arithmetic. */
const PYTHON = `
import bisect, collections, json, statistics, sys
events = [json.loads(line) for line in open(sys.argv[1])]
offset = [e['offsetMs'] for e in events if e['event'] == 'clock'][-1]
due = {e['index']: e['due'] for e in events if e['event'] == 'sending'}
stages = collections.defaultdict(list)
for e in events:
    name = e.get('stage') or {'sending': 'submitted', 'accepted': 'accepted'}.get(e['event'])
    if name:
        stages[name].append(max(0, e['at'] - (offset if e.get('clock') == 'cluster' else 0) - due[e['index']]))
def covering(values, percent):
    values = sorted(values)
    return next(v for v in values if 100 * bisect.bisect_right(values, v) >= percent * len(values))
print(json.dumps({name: dict(count=len(v), p50Ms=statistics.median_low(v), p90Ms=covering(v, 90), p99Ms=covering(v, 99), maxMs=max(v))
                  for name, v in stages.items()}))`;

test.for([1, 2, 100, 1237])("a report's latencies agree with Python for %d workloads", async (count, { folder }) => {
  const { stages } = (await loadReport([writeResults(folder, count, busyJournal(count))])).runs[0];
  const expected = JSON.parse(
    execFileSync('python3', ['-c', PYTHON, join(folder, 'journal.jsonl')], { encoding: 'utf8' }),
  );
  expect(Object.keys(expected)).toHaveLength(7);
  expect(stages).toMatchObject(expected);
  expect(stages.volumeBound).toMatchObject({ count: 0, p50Ms: null, maxMs: null, clock: null, resolutionMs: null });
});
