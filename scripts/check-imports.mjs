// Fails if a file of src/ imports against the table in docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const pathsIn = (cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, path]) => path);

const [table] = /^\| Folder +\| May import.*?\n\n/ms.exec(readFileSync('docs/architecture.md', 'utf8'));
const rows = table.trim().split('\n').slice(2);
const mayImport = new Map(
  rows.flatMap((row) => {
    const [, parts, allowed] = row.split('|').map(pathsIn);
    return parts.map((part) => [part, [part, ...allowed, 'model/', 'text/', 'errors.ts', 'system/']]);
  }),
);
const longestFirst = [...mayImport.keys()].sort((one, other) => other.length - one.length);
const partOf = (file) => longestFirst.find((part) => file.startsWith(part));

const sources = readdirSync('src', { recursive: true }).filter((file) => /(?<!\.d)\.ts$/.test(file));
const faults = sources.flatMap((file) => {
  const allowed = mayImport.get(partOf(file));
  if (!allowed) return `src/${file} is in no row of the table.`;
  const imports = [...readFileSync(join('src', file), 'utf8').matchAll(/(?:from |import[ (])'(\.[^']*)'/g)];
  return imports
    .map(([, path]) => join(dirname(file), path))
    .filter((target) => target !== '../package.json' && !allowed.includes(partOf(target)))
    .map((target) => `src/${file} may not import src/${target}.`);
});
if (faults.length) {
  console.error(`${faults.join('\n')}\nSee "May import" in docs/architecture.md.`);
  process.exit(1);
}
