import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseGpuTypes } from '../../src/backends/batch/slurm/answers.ts';
import { parseGres, parseLayout } from '../../src/backends/batch/slurm/insight/layout.ts';
import { parsePending, positionIn } from '../../src/backends/batch/slurm/insight/line.ts';
import { parseReports } from '../../src/backends/folder/reports.ts';
import { parsePodExit } from '../../src/backends/kubernetes/exit-record.ts';
import { parseListing } from '../../src/backends/outputs/listing.ts';
import { parseListing as parseWorkloads } from '../../src/backends/runai/listing.ts';
import { parsePlace } from '../../src/config/on.ts';
import { parseAssignment } from '../../src/config/params/keys.ts';
import { readDirectives } from '../../src/config/sbatch/directives.ts';
import { formatOption, parseOptions } from '../../src/config/sbatch/options.ts';
import { SortieError } from '../../src/errors.ts';
import { parseThresholds } from '../../src/load/report/thresholds.ts';
import { parseMetrics } from '../../src/model/metrics.ts';
import { parsePorts } from '../../src/model/ports.ts';
import { JsonError, parseExactJson } from '../../src/text/exact-json.ts';
import { formatRanges, parseRanges } from '../../src/text/ranges.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 10, numRuns: 300 });
const word = fc.stringMatching(/^[a-z][a-z0-9_-]{0,8}$/);
const line = fc.string({ unit: 'grapheme' });
const section = (name, text = '', ...words) => ({ name, text, words: words.map(String) });
const source = { kind: 'file', describe: () => 'job.sh' };

describe('what is written is read back:', () => {
  test('ranges', () => {
    check(fc.uniqueArray(fc.nat(60)), fc.nat(70), (set, below) => {
      const numbers = set.toSorted((a, b) => a - b);
      expect(parseRanges(`[${formatRanges(numbers)}%3]`, below)).toEqual(numbers.filter((each) => each < below));
    });
    check(fc.nat(50), fc.nat(20), fc.integer({ min: 1, max: 9 }), (first, steps, step) => {
      const numbers = Array.from({ length: steps + 1 }, (_, index) => first + index * step);
      expect(parseRanges(`${first}-${numbers.at(-1)}:${step}`)).toEqual(numbers);
    });
  });

  test('ports', () => {
    check(fc.nat(70_000), fc.nat(70_000), (local, remote) => {
      const read = () => parsePorts(`${local}:${remote}`);
      if (local < 65_536 && remote > 0 && remote < 65_536) expect(read()).toEqual({ local, remote });
      else expect(read).toThrow('is not a port');
    });
  });

  test("sbatch's options, in each spelling and as directives", () => {
    const names = fc.constantFrom(['account', 'A'], ['job-name', 'J'], ['time', 't'], ['constraint', 'C']);
    const option = fc.tuple(
      names,
      line.filter((text) => /^[^-]/.test(text)),
      fc.nat(3),
      fc.constantFrom('"', "'", ''),
    );
    check(fc.array(option), (options) => {
      const meant = options.map(([[name], value]) => ({ name, value }));
      const spelled = options.map(
        ([[name, letter], value, way]) =>
          [[`--${name}=${value}`], [`--${name}`, value], [`-${letter}${value}`], [`-${letter}`, value]][way],
      );
      expect(parseOptions(spelled.flat())).toEqual(meant);
      expect(parseOptions(meant.map(formatOption))).toEqual(meant);
      const quoted = (text, mark) => mark + text.replace(mark ? /["'\\]/g : /["'\\#\s]/g, '\\$&') + mark;
      const lines = spelled.map(
        (words, at) => `#SBATCH ${words.map((each) => quoted(each, options[at][3])).join(' ')} # why`,
      );
      const script = ['#!/bin/sh', ...lines, 'true', '#SBATCH --hold'].join('\n');
      expect(readDirectives(script, source).directives).toMatchObject(meant);
    });
  });

  test("sinfo's nodes and their GPUs", () => {
    const node = fc.record({
      name: word,
      type: word,
      total: fc.integer({ min: 1, max: 8 }),
      used: fc.nat(8),
      reason: word,
    });
    check(word, fc.uniqueArray(node, { selector: ({ name }) => name }), (partition, nodes) => {
      const rows = nodes.map(
        ({ name, type, total, used, reason }) =>
          `${name}|${partition}*|mixed|8|1024|gpu:${type}:${total}(S:0,1),shard:8|gpu:${type}:${used}(IDX:0,2)|${reason}|more`,
      );
      const reply = [
        section('nodes', rows.join('\n')),
        section('partitions', `PartitionName=${partition} MaxTime=1:00:00`),
      ];
      const meant = nodes.map(({ name, type, total, used, reason }) => ({
        name,
        reason: `${reason}|more`,
        gpus: [{ type, total, used: Math.min(total, used) }],
      }));
      expect(parseLayout(reply).partitions).toMatchObject([{ name: partition, maxSeconds: 3600, nodes: meant }]);
    });
  });

  test("squeue's waiting jobs", () => {
    check(fc.uniqueArray(fc.nat(), { minLength: 1 }), word, fc.array(word, { minLength: 1 }), (ids, type, reason) => {
      const rows = ids.map((id) => `${id}|a,b|N/A|1:00|2|gres/gpu:${type}:${id}|(null)|||${reason.join('|')}`);
      const [id] = ids.slice(-1);
      const meant = { partitions: ['a', 'b'], nodes: 2, gpus: { type, count: id }, reason: reason.join('|') };
      expect(parsePending(['noise', ...rows].join('\n'), `${id}`)).toMatchObject(meant);
      const place = ids.filter((each) => each <= id).length;
      expect(positionIn(ids.map((each) => `${each}|a|1|Priority`).join('\n'), `${id}`, 'a')?.place).toBe(place);
    });
  });

  test('exit records, of a folder and of a pod', () => {
    const record = fc.record({
      attempt: fc.integer({ min: 1, max: 99 }),
      code: fc.nat(255),
      at: fc.integer({ min: 1 }),
      logBytes: fc.nat(),
    });
    check(record, fc.constantFrom('exit', 'timeout', 'gate'), fc.string({ unit: 'binary' }), (exit, cause, problem) => {
      const { attempt, code, at, logBytes } = exit;
      const reply = [
        section('job', '', 'a'),
        section('exit', '', attempt, code, cause, at, logBytes),
        section('job', '', 'b'),
      ];
      expect([...parseReports(reply).values()].map((report) => report.exit)).toEqual([{ ...exit, cause }, undefined]);
      expect(parsePodExit(`${attempt} ${code} ${cause} ${at}.0 1 ${logBytes} none\n${problem}`)).toMatchObject({
        ...{ attempt, code, cause, logBytes },
        endedAt: new Date(at * 1000).toISOString(),
        problem: problem || undefined,
      });
    });
  });

  test('listings of outputs', () => {
    const name = fc.string({ unit: fc.constantFrom(...'an|. \n\r\\é'), minLength: 1 });
    const file = fc.record({
      path: fc.array(name, { minLength: 1 }).map((parts) => parts.join('/')),
      bytes: fc.nat(),
      mode: fc.nat(0o777),
      isLink: fc.boolean(),
    });
    check(fc.uniqueArray(file, { selector: ({ path }) => path }), (files) => {
      const lines = files.map(({ path, bytes, mode, isLink }) => {
        const bits = (isLink ? 0o120000 : 0o100000) | mode;
        return `${bits.toString(16)}|${bytes}|1|7 today|./${path.replaceAll('\n', '//n')}\n`;
      });
      expect(parseListing(lines.join(''))).toMatchObject(files);
    });
  });

  test("runai's listings, between notices", () => {
    const workload = fc.record({ name: word, phase: fc.constantFrom('running', 'pending', 'novel') });
    check(fc.array(workload), fc.constantFrom('', '[WARN] old\n', '{"level": "warn"}\n'), (listed, notice) => {
      const table = ['NAME  STATUS  AGE', ...listed.map(({ name, phase }) => `${name}  ${phase.toUpperCase()}  1d`)];
      const forms = [JSON.stringify(listed), JSON.stringify({ workloads: listed }, null, 2), table.join('\r\n')];
      for (const form of forms) expect(parseWorkloads(`${notice}${form}\n`)).toEqual({ listed });
    });
  });

  test('JSON, however it is laid out', () => {
    const plain = (value) => (typeof value === 'string' ? [value] : [...value].flatMap(([, inner]) => plain(inner)));
    const leaves = (value) =>
      value && typeof value === 'object' ? Object.values(value).flatMap(leaves) : [JSON.stringify(value)];
    const tree = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(fc.string({ unit: 'binary' }), fc.double({ noNaN: true, noDefaultInfinity: true }), fc.boolean()),
        fc.dictionary(line, tie('value')),
      ),
    })).value;
    check(tree, fc.nat(2), (value, indent) => {
      expect(plain(parseExactJson(JSON.stringify(value, null, indent)))).toEqual(leaves(value));
    });
  });

  test('thresholds', () => {
    check(fc.constantFrom('>', '>=', '<', '<='), fc.nat(9999), (comparison, limit) => {
      expect(parseThresholds([`failed ${comparison}${limit}`, `scheduled.p99${comparison} ${limit}s`])).toMatchObject([
        { total: 'failed', comparison, limit },
        { stage: 'scheduled', figure: 'p99', comparison, limit: limit * 1000 },
      ]);
    });
  });
});

/** Each parser with a text that it reads. */
const SAMPLES = [
  ['ranges', (text) => parseRanges(text, 100), '0-15:4,20%2'],
  ['ports', parsePorts, '9000:8888'],
  ['places', parsePlace, 'alpha/urgent'],
  ['assignments', parseAssignment, '+model.lr=3e-4'],
  ['directives', (text) => readDirectives(text, source), '#!/bin/sh\n#SBATCH -HJ "a b" --time=1 # c\ntrue'],
  ['gres', (text) => [parseGres(text), parseGpuTypes(text)], 'gpu:a100:4(S:0-1),gres/gpu=2'],
  [
    'layouts',
    (text) => parseLayout([section('nodes', text), section('partitions', text)]),
    'n|p|idle|1|1|gpu:1||\nPartitionName=p MaxTime=1-0',
  ],
  ['waiting jobs', (text) => parsePending(text, '1'), '1|a|9|1:00|2|gres:gpu||||Priority'],
  ["pods' exit records", parsePodExit, '1 0 exit 1700000000.5 3 9 none\nwhy'],
  ['listings of outputs', parseListing, '81a4|1|1|7|./a//nb\n'],
  ["runai's listings", parseWorkloads, '{"workloads": [{"name": "a", "phase": "Running"}, null], "next": 1}'],
  ['JSON', parseExactJson, '{"a": [1e-4, "b\\n", {"c": null}]}'],
  ['metrics', parseMetrics, '{"loss": NaN, "a": {"b": -Infinity}, "loss": "x"}'],
  ['thresholds', (text) => parseThresholds([text]), 'scheduled.p99>=5s'],
];

test.each(SAMPLES)('damaged %s are read, or refused as a mistake', (_, parse, sample) => {
  const piece = fc.oneof(
    fc.constantFrom(...sample, '', '9'.repeat(20), '__proto__'),
    fc.string({ unit: 'binary', maxLength: 2 }),
  );
  const edit = fc.tuple(fc.noBias(fc.nat(sample.length)), fc.nat(3), piece);
  check(fc.array(edit, { maxLength: 4 }), (edits) => {
    try {
      parse(edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), sample));
    } catch (error) {
      if (!(error instanceof JsonError || (error instanceof SortieError && error.kind === 'usage'))) throw error;
    }
  });
});
