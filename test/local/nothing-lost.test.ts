import { chmodSync, existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { quote } from '../../src/text/shell-words.ts';
import { sh } from '../contract/jobs.ts';
import { dropRoot, endUnfetched } from '../support/results.ts';
import { pathsIn } from '../support/tree.ts';
import { World } from '../support/world.ts';

const RUNS = process.env.SORTIE_TEST_ALL ? 40 : 3;
const FOLDERS = ['ckpt', 'a b', '.cache', '.git', '.venv', '__pycache__', 'node_modules', 'sortie-runs', 'new\nline'];
const NAMES = ['model.pt', 'metrics.json', 'input', 'sortie.log', '-x|y', '.hidden', 'pyvenv.cfg.bak'];
const MARKS = ['job.sh', 'folder.sh', 'before', 'ready', 'launched', 'started', 'ended', 'outputs', 'exit', 'log'];

const anyPath = fc
  .tuple(fc.array(fc.constantFrom(...FOLDERS), { maxLength: 2 }), fc.constantFrom(...NAMES))
  .map(([folders, name]) => [...folders, name].join('/'));
const anyGlobs = fc.subarray(['metrics.json', '*.pt', '**/*.pt', 'ckpt', '!ckpt', '!*.json', '.cache', 'absent'], {
  maxLength: 2,
});
const anyJob = fc.record({
  paths: fc.uniqueArray(anyPath, { minLength: 1, maxLength: 6 }),
  globs: anyGlobs,
  code: fc.constantFrom(0, 1),
  isSweep: fc.boolean(),
});
const anyStep = fc.record({
  action: fc.constantFrom(
    'gc',
    'gc',
    'gc',
    'wait',
    'wait',
    'pull',
    'pull all',
    'purge marks',
    'purge file',
    'close',
    'spoil',
    'write',
  ),
  job: fc.nat(1),
  pick: fc.nat(1000),
  globs: anyGlobs,
  marks: fc.subarray(MARKS),
});

const step = (action, job) => ({ action, job, pick: 1, globs: [], marks: ['job.sh', 'before', 'ready'] });
const CLASSIC = [
  [
    { paths: ['metrics.json', 'ckpt/model.pt', '.cache/model.pt'], globs: ['metrics.json'], code: 0, isSweep: true },
    { paths: ['a b/input', 'a b/.hidden'], globs: [], code: 1, isSweep: false },
  ],
  [step('wait', 0), step('close', 1), step('wait', 1), step('gc', 0), step('purge marks', 0), step('spoil', 0)],
];

/** Jobs whose every file has a content of its own, and what a user or a site may do to them. */
class Story {
  readonly world = new World();
  readonly jobs = [];
  /** The contents that must be somewhere. */
  readonly owed = new Set<string>();
  readonly closed = new Set<string>();

  async submit({ paths, globs, code, isSweep }) {
    const contentOf = (path) => `written by job ${this.jobs.length} as file ${paths.indexOf(path)} in task `;
    const task = isSweep ? '{{n}}' : '0';
    const writes = paths.map(
      (path) => `mkdir -p ${quote(`./${join(path, '..')}`)}; echo ${contentOf(path)}${task} >${quote(`./${path}`)}`,
    );
    const flags = [...globs.flatMap((glob) => ['--outputs', glob]), ...(isSweep ? ['--sweep', 'n=0,1'] : [])];
    for (const path of paths) for (const index of isSweep ? [0, 1] : [0]) this.owed.add(`${contentOf(path)}${index}\n`);
    const { id, remoteDir, outputDir } = await endUnfetched(this.world, [
      ...flags,
      ...sh(`${writes.join('; ')}; echo log; exit ${code}`),
    ]);
    this.jobs.push({ id, outputDir, folders: isSweep ? [`${remoteDir}.0`, `${remoteDir}.1`] : [remoteDir] });
  }

  async take({ action, job, pick, globs, marks }) {
    const { id, outputDir, folders } = this.jobs[job % this.jobs.length];
    const folder = folders[pick % folders.length];
    const oneIn = (top) =>
      pathsIn(top)
        .map((path) => join(top, path))
        .find((_, at, all) => at === pick % all.length);
    const command = { gc: ['gc'], wait: ['wait', id], pull: ['pull', id, ...globs], 'pull all': ['pull', id, '--all'] }[
      action
    ];
    if (command) {
      for (const path of this.closed) if (existsSync(path)) chmodSync(path, 0o600);
      const { stderr } = await this.world.sortie(command);
      for (const path of [...this.closed].sort()) if (existsSync(path)) chmodSync(path, 0o700);
      expect(stderr).not.toMatch(/\n +at /);
      return;
    }
    const file = oneIn(action === 'spoil' ? outputDir : join(folder, 'work'));
    if (action === 'purge marks') for (const name of marks) rmSync(join(folder, name), { force: true });
    else if (!file) return;
    else if (action === 'purge file') rmSync(file);
    else if (action === 'spoil') writeFileSync(file, 'X'.repeat(lstatSync(file).size));
    // One to a job folder, as nothing inside a closed one could be closed.
    else if (action === 'close' && ![...this.closed].some((path) => path.startsWith(`${folder}/`)))
      this.closed.add(join(file, '..'));
    else if (action === 'write') {
      const content = `written later, as number ${this.owed.size} of ${pick}\n`;
      writeFileSync(`${file}.later`, content);
      this.owed.add(content);
    }
    const present = this.contentsIn(this.places());
    for (const content of this.owed) if (!present.has(content)) this.owed.delete(content);
  }

  places() {
    return this.jobs.flatMap(({ outputDir, folders }) => [outputDir, ...folders.map((folder) => join(folder, 'work'))]);
  }

  contentsIn(places) {
    return new Set(places.flatMap((top) => pathsIn(top).map((path) => readFileSync(join(top, path), 'utf8'))));
  }

  missingFrom(places) {
    const present = this.contentsIn(places);
    return [...this.owed].filter((content) => !present.has(content));
  }
}

test('every byte that a job wrote is on the cluster or at home, in any order of events', {
  timeout: RUNS * 120_000,
}, async () => {
  const stories = [
    fc.array(anyJob, { minLength: 1, maxLength: 2 }),
    fc.array(anyStep, { minLength: 6, maxLength: 12 }),
  ] as const;
  const property = fc.asyncProperty(...stories, async (jobs, steps) => {
    const story = new Story();
    const { world } = story;
    try {
      world.write({ input: 'sent', 'ckpt/model.pt': 'sent' });
      dropRoot(world);
      for (const job of jobs) await story.submit(job);
      for (const step of [...steps, { ...steps[0], action: 'gc' }]) {
        await story.take(step);
        expect(story.missingFrom(story.places()), step.action).toEqual([]);
      }
      // Keeping everything would pass so far. The command that gc gives must also free each job.
      for (const { fetch } of (await world.json(['gc'])).kept) await world.sortie(fetch.split(' ').slice(1));
      expect((await world.json(['gc'])).kept).toEqual([]);
      expect(story.missingFrom(story.jobs.map(({ outputDir }) => outputDir))).toEqual([]);
      expect(pathsIn(join(world.home, 'local/jobs'))).toEqual([]);
    } finally {
      await world.dispose();
    }
  });
  await fc.assert(property, { seed: 14, numRuns: RUNS, examples: [CLASSIC], endOnFailure: true });
});
