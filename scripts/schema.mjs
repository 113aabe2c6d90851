// The JSON Schema of sortie.toml. Its descriptions are the manual's, so that each key is explained once.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const PAGES = ['configuration', 'kubernetes', 'runai'];

/** For each key in the first cell of a table's row, the second cell as plain text. */
function meaningsIn(page) {
  const rows = readFileSync(`docs/${page}.md`, 'utf8').matchAll(/^\| (`.*?) +\| (.*?) +\|/gm);
  const entries = [...rows].flatMap(([, keys, meaning]) =>
    [...keys.matchAll(/`(\w+)`/g)].map(([, key]) => [key, meaning.replace(/\[(.*?)\]\(.*?\)/g, '$1')]),
  );
  return new Map(entries.reverse());
}

export async function schemaText() {
  const options = {
    entryPoints: ['src/config/schema.ts'],
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  };
  const [{ text }] = (await build(options)).outputFiles;
  const { configSchema } = await import(`data:text/javascript;base64,${Buffer.from(text).toString('base64')}`);
  const meanings = new Map(PAGES.map((page) => [page, meaningsIn(page)]));
  const describe = (key, type) =>
    [type, ...PAGES].map((page) => meanings.get(page)?.get(key)).find((meaning) => meaning !== undefined);
  return `${JSON.stringify(configSchema(describe), null, 2)}\n`;
}
