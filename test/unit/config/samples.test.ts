import { expect, test } from 'vitest';
import { type JobRequest, resolveRerun } from '../../../src/config/index.ts';
import { paramsJson } from '../../../src/model/params.ts';
import { taskIds } from '../../../src/model/sweep.ts';
import { makeProject, refusal } from './project.ts';

const LR = 'lr=loguniform(1e-5,1e-2)';

const pointsOf = ({ spec }) => taskIds(spec).map((task) => JSON.parse(paramsJson(spec, task)));
const drawn = (sweep: string[], samples: number, more: JobRequest = {}, files = {}) =>
  pointsOf(makeProject(files).adHoc({ sweep, samples, ...more }));
const column = (points, key: string) => points.map((point) => point[key]);

test('the draws of a seed never change, as reruns draw them again', () => {
  const { spec } = makeProject().adHoc({
    sweep: [LR, 'drop=uniform(0,0.5)', 'opt=adam,sgd', 'depth=1..8'],
    samples: 3,
  });
  expect(spec.sweep?.axes[0]?.rows).toEqual([
    ['0.00075132', '0.289767', '"sgd"', '4'],
    ['0.0000140728', '0.261228', '"adam"', '7'],
    ['0.0000498786', '0.493752', '"adam"', '2'],
  ]);
});

test('more samples extend the sequence, another key leaves it alone, and another seed changes it', () => {
  const few = drawn([LR, 'depth=1..8'], 5);
  expect(drawn([LR, 'depth=1..8'], 40).slice(0, 5)).toEqual(few);
  expect(drawn(['opt=a,b', 'depth=1..8', 'drop=uniform(0,1)', LR], 5)).toMatchObject(few);
  expect(column(drawn([LR], 5, { sampleSeed: 1 }), 'lr').filter((lr) => column(few, 'lr').includes(lr))).toEqual([]);
});

test('values cover their bounds evenly, on their own scale, and keys are independent', () => {
  const points = drawn([LR, 'a=uniform(-1,3)', 'b=uniform(-1,3)'], 3000);
  const share = (fits) => points.filter(fits).length / points.length;
  expect(share(({ lr, a }) => lr >= 1e-5 && lr <= 1e-2 && a >= -1 && a <= 3)).toBe(1);
  expect(share(({ lr }) => lr < 1e-4)).toBeCloseTo(1 / 3, 1);
  expect(share(({ a }) => a < 0)).toBeCloseTo(1 / 4, 1);
  expect(share(({ a, b }) => a < 1 && b < 1)).toBeCloseTo(1 / 4, 1);
});

test('draws are floats, and differ between close bounds', () => {
  const { spec } = makeProject().adHoc({
    sweep: ['n=uniform(1e6,9e6)', 'x=uniform(0.9999991,0.9999992)'],
    samples: 20,
  });
  const rows = spec.sweep?.axes[0]?.rows ?? [];
  expect(rows.filter(([n = '']) => n.endsWith('.0'))).toHaveLength(20);
  expect(new Set(rows.map(([, x]) => x)).size).toBe(20);
});

test('a list, a range or a file gives each value once before any comes again', () => {
  const files = { 'models.csv': 'model,width\nsmall,1\nlarge,9' };
  const points = drawn(['n=1..3,7,range(8,10)', 'models.csv', 'seed=0..4294967295'], 12, {}, files);
  for (const round of [points.slice(0, 6), points.slice(6)])
    expect(column(round, 'n').sort()).toEqual([1, 2, 3, 7, 8, 9]);
  expect(new Set(points.map(({ model, width }) => model + width))).toEqual(new Set(['small1', 'large9']));
  expect(new Set(column(points, 'seed')).size).toBe(12);
  expect(
    makeProject()
      .adHoc({ sweep: ['n=1,2'], samples: 5 })
      .notes.join(),
  ).toContain('3 repeated points');
});

test("a job table's search can be pinned, enlarged and turned off, also in a rerun", () => {
  const table = `[jobs.a]\nrun = "t {{lr}} {{n}}"\nsamples = 4\nsweep = { lr = "loguniform(1e-5,1e-2)", n = [1, 2] }`;
  const { resolve, load } = makeProject({ 'sortie.toml': table });
  const first = resolve({ job: 'a' });
  expect(pointsOf(resolve({ job: 'a', set: ['lr=1'], samples: 0 }))).toEqual([1, 2].map((n) => ({ lr: 1, n })));
  expect(pointsOf(resolveRerun(load(), first, { samples: 9 }))).toEqual(pointsOf(resolve({ job: 'a', samples: 9 })));
  expect(pointsOf(resolveRerun(load(), first, { set: ['n=7'] }))).toEqual(
    pointsOf(first).map(({ lr }) => ({ lr, n: 7 })),
  );
  const some = resolveRerun(load(), first, {}, { tasks: [1, 3] });
  expect(pointsOf(resolveRerun(load(), some, {}))).toEqual([pointsOf(first)[1], pointsOf(first)[3]]);
});

test.each([
  [{ sweep: [LR] }, 'Add --samples N'],
  [{ samples: 3 }, 'no sweep to draw from'],
  [{ sweep: ['a=1,2'], sampleSeed: 3 }, 'without a random search'],
  [{ sweep: [LR], samples: 100_001 }, 'at most 100,000'],
  [{ sweep: [LR], samples: '2.5' }, 'not a whole number'],
  [{ sweep: ['a=uniform(1,1)'], samples: 3 }, 'not below the second'],
  [{ sweep: ['a=uniform(1)'], samples: 3 }, 'needs two numbers'],
  [{ sweep: ['a=uniform(low=0,high=1)'], samples: 3 }, 'needs two numbers'],
  [{ sweep: ['a=uniform(0,1e999)'], samples: 3 }, 'needs two numbers'],
  [{ sweep: ['a=loguniform(-5,-2)'], samples: 3 }, 'not their exponents'],
  [{ sweep: ['a=log_uniform(1,2)'], samples: 3 }, 'cannot draw from'],
  [{ sweep: ['a=randint(1,8)'], samples: 3 }, 'a range such as 1..8'],
  [{ sweep: ['a=0,uniform(0,1)'], samples: 3 }, 'among other values'],
])('%j is refused', (request, words) => {
  expect(refusal(() => makeProject().adHoc(request))).toContain(words);
});
