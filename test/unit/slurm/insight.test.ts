import { expect, test } from 'vitest';
import { readCapacity } from '../../../src/backends/batch/slurm/insight/capacity.ts';
import { readDiagnosis } from '../../../src/backends/batch/slurm/insight/diagnosis.ts';
import { parseGres } from '../../../src/backends/batch/slurm/insight/layout.ts';
import { positionIn } from '../../../src/backends/batch/slurm/insight/line.ts';

const CLUSTER = { gpuFlag: 'gres', gpuTypes: {}, memoryFlag: 'mem' };
const LAYOUT = {
  partitions: [
    'PartitionName=short AllowAccounts=ALL Default=YES MaxNodes=1 MaxTime=2-00:00:00 MinNodes=0 State=UP',
    'PartitionName=long AllowAccounts=ALL Default=NO MaxNodes=UNLIMITED MaxTime=UNLIMITED MinNodes=0 State=UP',
    'PartitionName=theirs AllowAccounts=physics Default=NO MaxTime=UNLIMITED State=UP',
    'PartitionName=off AllowAccounts=ALL Default=NO MaxTime=UNLIMITED State=DOWN',
    'PartitionName=secret AllowAccounts=ALL Hidden=YES MaxTime=UNLIMITED State=UP',
  ],
  offered: ['short', 'long', 'theirs', 'off'],
  nodes: [
    ...['short*', 'long', 'theirs', 'off'].map(
      (name) => `a|${name}|mixed|64|512000|gpu:A100:4(S:0-1)|gpu:A100:3(IDX:0,2-3)|none`,
    ),
    'b|long|idle~|64|512000|gpu:h100:2(S:0),gpu:h100:2(S:1),shard:8|gpu:h100:0(IDX:N/A),shard:0|none',
    'c|long|drained|64|512000|gpu:v100:8|gpu:v100:0(IDX:N/A)|fan | ticket 7',
    'd|long|idle*|64|512000|gpu:v100:8|gpu:v100:0(IDX:N/A)|none',
    'e|long|mixed-|8|1000|gpu:2|gpu:(null):1(IDX:0)|none',
    'f|long|idle|8|1000|(null)|gpu:0|none',
    'g|secret|idle|8|1000|gpu:b200:8|gpu:b200:0|none',
  ],
};

const replyOf = (sections) =>
  Object.entries({ ...LAYOUT, ...sections }).map(([name, lines]) => ({
    name,
    words: lines,
    text: `${lines.join('\n')}\n`,
  }));

function diagnose({ partition = 'short', time = '1:00:00', nodes = 1, gres = 'N/A', reason }, spec = {}, more = {}) {
  const own = [`7|${partition}|N/A|${time}|${nodes}|${gres}|bio|(null)|(null)|${reason}`];
  const job = { spec, status: { state: 'queued' }, placement: { nativeId: '7' } };
  return readDiagnosis(CLUSTER, job, replyOf({ own, line: [`7|${partition}|5|${reason}`], ...more }));
}

test.each([
  ['gpu:a100:4(S:0-1),gpu:1g.5gb:7(S:0,1),mps:400', ['a100 4', '1g.5gb 7']],
  ['gres:gpu:h100:2', ['h100 2']],
  ['gres/gpu=2', ['gpu 2']],
  ['gres/gpu:a100', ['a100 1']],
  ['gres:gpu', ['gpu 1']],
  ['gpu:3090:2', ['3090 2']],
  ['(null)', []],
  ['gpumem:80G', []],
])('reads the GPUs in %s', (text, expected) => {
  expect(parseGres(text).map(({ type, count }) => `${type} ${count}`)).toEqual(expected);
});

test('counts a node once, and none of its GPUs as free while it is out of service', () => {
  const load = ['    900 PENDING|short,long|bob', '      2 RUNNING|long|ada', '      1 REQUEUE_HOLD|short|ada'];
  const { gpus, queues, jobs, notes } = readCapacity(replyOf({ load, user: ['ada'] }));
  expect(gpus).toEqual([
    { type: 'A100', free: 1, total: 4 },
    { type: 'gpu', free: 1, total: 2 },
    { type: 'h100', free: 4, total: 4 },
    { type: 'v100', free: 0, total: 16 },
  ]);
  expect(queues).toMatchObject([
    { name: 'short', running: 0, waiting: 901, maxSeconds: 172_800, freeGpus: 1 },
    { name: 'long', running: 2, waiting: 900, maxSeconds: null, usedGpus: 4, freeGpus: 6, totalGpus: 26 },
    { name: 'theirs' },
    { name: 'off', open: false, freeGpus: 0 },
  ]);
  expect([jobs, notes]).toEqual([{ running: 2, waiting: 1 }, ['Down, drained or reserved: 2 of 6 nodes.']]);
});

test('a place is by priority and then age, among jobs of the partition that could start', () => {
  const line =
    '9|p|5|Priority\n8|q,p|5|Priority\n10|p|6|Resources\n1|p|9|Dependency\n2|p|0|JobHeldUser\n3|pp|9|Resources\n11|p|5|None';
  expect(positionIn(line, '9', 'p')).toEqual({ queue: 'p', place: 3, of: 4 });
});

test('suggests only partitions that are up, in sight and open to the account', () => {
  expect(diagnose({ time: '2-00:30:00', reason: 'PartitionTimeLimit' })).toEqual({
    outlook: 'no',
    facts: ['The partition short allows 2d, and the job asks for 2d30m.'],
    advice: ['Ask for --time 2d or less.', 'Another --queue would take it as it is: long.'],
  });
});

test.each([
  ['a limit that a QOS has lifted', { time: '3-00:00:00', reason: 'Priority' }, 'yes'],
  ['a limit that Slurm has yet to notice', { time: '3-00:00:00', reason: 'None' }, 'unknown'],
  ['one closed partition of two', { partition: 'off,short', reason: 'PartitionDown' }, 'yes'],
  ['working nodes that Slurm calls drained or reserved', { reason: 'Nodes required for job are DOWN, DRAINED' }, 'yes'],
  ['dead nodes that Slurm calls busy', { partition: 'long', gres: 'gres:gpu:v100:1', reason: 'Resources' }, 'blocked'],
  ['maintenance', { reason: 'ReqNodeNotAvail, Reserved for maintenance' }, 'yes'],
  ['a spent budget', { reason: 'AssocGrpGRESMinutes' }, 'blocked'],
  ['a reason of a later release', { reason: 'SomethingNew' }, 'unknown'],
])('judges %s', (_, row, outlook) => {
  expect(diagnose(row).outlook).toBe(outlook);
});

test("names the nodes that are out, with the administrator's words", () => {
  expect(diagnose({ partition: 'long', gres: 'gres/gpu:v100=8', reason: 'NodeDown' }).facts).toEqual([
    'No node of long that could run it is in service: c is drained (fan | ticket 7), d is not responding.',
  ]);
});

test("gives no place where others' jobs are hidden", () => {
  expect(diagnose({ reason: 'Priority' }).position).toEqual({ queue: 'short', place: 1, of: 1 });
  expect(diagnose({ reason: 'Priority' }, {}, { privacy: ['PrivateData = jobs,usage'] }).position).toBeUndefined();
});
