import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Site } from '../support/site.ts';
import { until, type World } from '../support/world.ts';

/** Where `testbed frameworks` installs them. */
export const PREFIX = join(process.env.TESTBED_TOOLS ?? '/opt/testbed', 'frameworks');
export const SETTINGS = { setup: `PATH=${PREFIX}/bin:$PATH`, env: { OMP_NUM_THREADS: '1' } };
export const STEPS = 300;
/** Long enough for four ranks to import their framework on a small machine that is busy. */
export const SHORT_LIMIT = `--time ${process.env.SORTIE_TEST_LIMIT ?? '3m'} --warn-before 30s`;
const LONG_WAIT_MS = 900_000;

const PAGE = readFileSync(join(import.meta.dirname, '../../docs/recipes.md'), 'utf8');

/** Notes each step's data. Until the last attempt a step takes so long that the job cannot finish. */
const WATCHED = `
import os, time
unwatched = Net.forward
def forward(self, x, labels):
    attempt = int(os.environ["SORTIE_ATTEMPT"])
    rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
    with open(os.path.join(os.environ["STEPS_DIR"], "steps-%s-%d" % (os.environ["SORTIE_JOB_ID"], rank)), "a") as file:
        print(attempt, self.weight.item(), *x.flatten().tolist(), file=file)
    if attempt < int(os.environ["LAST_ATTEMPT"]):
        time.sleep(1)
    return unwatched(self, x, labels)
Net.forward = forward
`;

function blocksOf(text: string): { language: string; code: string }[] {
  return [...text.matchAll(/^```(\w+)\n(.*?)^```$/gms)].map(([, language, code]) => ({ language, code }));
}

/** Writes the files of one section of docs/recipes.md into the project, after `edit`, and gives its shell lines. */
export function writeRecipe(world: World, heading: string, edit = (code: string): string => code): string {
  const [intro, ...sections] = PAGE.split(/^## /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`));
  if (!section) throw new Error(`There is no recipe for ${heading}.`);
  const blocks = blocksOf(intro + section);
  for (const { code } of blocks) {
    const name = /^# (\S+)\n/.exec(code)?.[1];
    if (name) world.write({ [name]: name === 'toy.py' ? code + WATCHED : edit(code) });
  }
  return blocks.flatMap(({ language, code }) => (language === 'sh' ? code : [])).join('');
}

/** Runs shell lines in the project, as a user who has sortie and the frameworks would. */
export function typed(world: World, lines: string) {
  const through = ['sh', '-ec', `PATH=$PATH:${PREFIX}/bin; sortie() { "$0" "$@"; }\n${lines}`];
  return world.sortie([], { through });
}

/** Submits a recipe's command with a short limit, and leaves no client behind. */
export async function submitRecipe(world: World, line: string, more = ''): Promise<string> {
  const run = await typed(world, line.replace('--time 4h', `${SHORT_LIMIT} --detach ${more}`));
  if (run.code !== 0) throw new Error(run.stderr);
  return run.stdout.trim();
}

/** The settings under which a job's steps are noted in `folder`, and only attempt `last` can finish. */
export function watching(folder: string, last: number) {
  return { ...SETTINGS, env: { ...SETTINGS.env, STEPS_DIR: folder, LAST_ATTEMPT: String(last) } };
}

export function stepsOf(folder: string, id: string, rank: number) {
  let text = '';
  try {
    text = readFileSync(join(folder, `steps-${id}-${rank}`), 'utf8');
  } catch {
    // The rank has not made its first step.
  }
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split(' '))
    .map(([attempt, weight, ...samples]) => ({ attempt: Number(attempt), weight, samples }));
}

/** Asks only Slurm, so that no sortie command can help the job along. */
export function leavesQueue(site: Site, id: string) {
  return until(`${id} to leave the queue`, async () => (await site.live(id)).length === 0, LONG_WAIT_MS);
}

export function makesSteps(site: Site, id: string) {
  return until(`${id} to train`, () => stepsOf(site.path(''), id, 0).length >= 3, LONG_WAIT_MS);
}

/** The ranks had the same weights at every step and different data, and no step was lost or made twice. */
export function expectOneRun(expect, folder: string, id: string, ranks: number, attempts: number[]): void {
  const steps = Array.from({ length: ranks }, (_, rank) => stepsOf(folder, id, rank));
  expect(steps.map(({ length }) => length)).toEqual(Array(ranks).fill(STEPS));
  expect([...new Set(steps[0].map(({ attempt }) => attempt))]).toEqual(attempts);
  const weights = steps.map((own) => own.map(({ weight }) => weight));
  for (const own of weights) expect(own).toEqual(weights[0]);
  const firstBatches = steps.flatMap(([first]) => first.samples);
  expect(new Set(firstBatches).size).toBe(firstBatches.length);
}
