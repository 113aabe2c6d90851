// Fails if the code under src/, or under the folder given, breaks a rule of the architecture.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const SHARED = ['errors.ts', 'text/', 'model/', 'system/'];
const BACKEND = [...SHARED, 'backends/', 'backends/folder/', 'runner/', 'snapshot/', 'transport/'];
const KINDS_OF_BACKEND = ['batch/', 'batch/slurm/', 'process/', 'kubernetes/', 'runai/'];

/** What each part may import, beside its own files. A file belongs to the longest part that starts its path. */
const MAY_IMPORT = {
  'main.ts': ['cli/', 'engine/'],
  'cli/': [...SHARED, 'index.ts', 'compat/'],
  'compat/': [...SHARED, 'index.ts'],
  'index.ts': [...SHARED, 'load/', 'engine/', 'config/', 'backends/'],
  'load/': [...SHARED, 'engine/', 'config/', 'backends/', 'snapshot/'],
  'engine/': [...SHARED, 'config/', 'ledger/', 'backends/index.ts', 'backends/', 'runner/', 'snapshot/'],
  'backends/index.ts': [...SHARED, 'backends/', ...KINDS_OF_BACKEND.map((kind) => `backends/${kind}`)],
  'backends/batch/slurm/': [...BACKEND, 'backends/batch/'],
  'backends/batch/': BACKEND,
  'backends/process/': BACKEND,
  'backends/runai/': [...BACKEND, 'backends/kubernetes/'],
  'backends/kubernetes/': BACKEND,
  'backends/folder/': BACKEND,
  'backends/': [...SHARED, 'runner/', 'snapshot/', 'transport/'],
  'config/': SHARED,
  'ledger/': SHARED,
  'runner/': SHARED,
  'snapshot/': SHARED,
  'transport/': SHARED,
  'model/': ['errors.ts', 'text/'],
  'system/': ['errors.ts', 'text/'],
  'text/': ['errors.ts'],
  'errors.ts': [],
};

/** What a part must not know of, in its code, its comments or its files' names. */
const MAY_NOT_NAME = {
  'backends/kubernetes/': ['Run:ai', /run[:.]?ai(?![a-z])/i],
  'backends/batch/': ['Slurm', /slurm/i],
};

const root = process.argv[2] ?? 'src';
const longestFirst = Object.keys(MAY_IMPORT).sort((one, other) => other.length - one.length);
const partOf = (file) => longestFirst.find((part) => file.startsWith(part));

const files = readdirSync(root, { recursive: true }).filter((file) => /(?<!\.d)\.(ts|sh|py|awk)$/.test(file));
const texts = new Map(files.sort().map((file) => [file, readFileSync(join(root, file), 'utf8')]));
const imports = new Map(files.map((file) => [file, file.endsWith('.ts') ? importsOf(file) : []]));

/** Type imports and lazy ones count. */
function importsOf(file) {
  const paths = [...texts.get(file).matchAll(/(?:from |import[ (]\s*)'(\.[^'?]*)(?:\?raw)?'/g)];
  return [...new Set(paths.map(([, path]) => join(dirname(file), path)))].filter((path) => path !== '../package.json');
}

function wrongImports(file) {
  const part = partOf(file);
  if (!part) return `${file} is in no part.`;
  const allowed = [part, ...MAY_IMPORT[part]];
  const wrong = imports.get(file).filter((target) => !allowed.includes(partOf(target)));
  return wrong.map((target) => `${file} may not import ${target}.`);
}

function wrongNames(file) {
  const [name, pattern] = MAY_NOT_NAME[partOf(file)] ?? [];
  // A word in camel case ends where the next one starts.
  const lines = [file, ...texts.get(file).split('\n')].map((line) => line.replace(/(?<=ai)(?=[A-Z])/g, ' '));
  const line = name ? lines.findIndex((text) => pattern.test(text)) : -1;
  return line < 0 ? [] : `${file}:${line || 1} may not name ${name}.`;
}

/** The shortest circle through each file that is on one, and on none that was found before. */
function circles() {
  const found = [];
  for (const start of files) {
    if (found.some((circle) => circle.includes(start))) continue;
    const paths = new Map([[start, [start]]]);
    for (const [file, path] of paths) {
      const targets = imports.get(file) ?? [];
      if (targets.includes(start)) {
        found.push([...path, start]);
        break;
      }
      for (const target of targets) if (!paths.has(target)) paths.set(target, [...path, target]);
    }
  }
  return found.map((circle) => `An import circle: ${circle.join(' -> ')}.`);
}

const faults = [...files.flatMap(wrongImports), ...files.flatMap(wrongNames), ...circles()];
if (faults.length) {
  console.error(`${faults.join('\n')}\nThe rules are in scripts/check-imports.mjs.`);
  process.exit(1);
}
