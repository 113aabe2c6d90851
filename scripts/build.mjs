// Builds dist/: the command, the library with its types, and the licences of all that is bundled.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { schemaText } from './schema.mjs';

// The tests name a folder of their own, and need no types.
const testFolder = process.argv[2];
const dist = resolve(testFolder ?? 'dist');

const shellFilesAsText = {
  name: 'shell-files-as-text',
  setup(bundler) {
    bundler.onResolve({ filter: /\.(sh|py|awk)\?raw$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path.replace('?raw', '')),
    }));
  },
};

/** Most commands need none of these, and Node would parse them all at every start if they were in the one file. */
const SELDOM_USED = [
  'yaml',
  'csv-parse/sync',
  'ws',
  'socks-proxy-agent',
  'https-proxy-agent',
  'tar/parse',
  'ajv',
  'ajv/dist/2020.js',
  'jsonc-parser',
  'string-width',
];
/** The main file of this package hides its requires from a bundler. */
const ALIASES = { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' };
const fileOf = (name) => `vendor/${name.replace(/\W/g, '-')}`;
const seldomUsedApart = {
  name: 'seldom-used-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path }) =>
      SELDOM_USED.includes(path) ? { path: `./${fileOf(path)}.cjs`, external: true } : undefined,
    );
  },
};

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20.20',
  minifySyntax: true,
  minifyWhitespace: true,
  legalComments: 'none',
  alias: ALIASES,
  loader: { '.sh': 'text', '.py': 'text', '.awk': 'text' },
  plugins: [shellFilesAsText],
  metafile: true,
};

rmSync(dist, { recursive: true, force: true });
// The command is one function for start.cjs to call, which is sooner done than loading a module.
const command = await build({
  ...common,
  entryPoints: ['src/main.ts'],
  format: 'cjs',
  outfile: join(dist, 'main.js'),
  banner: { js: '(function(module,exports,require,__dirname){' },
  footer: { js: '})' },
  // Short names take a twentieth off each start. The map reads a stack trace back.
  minifyIdentifiers: true,
  sourcemap: 'external',
  sourcesContent: false,
  lineLimit: 500,
  plugins: [shellFilesAsText, seldomUsedApart],
  // So that a lazy import is a plain require, and does not start the module loader.
  supported: { 'dynamic-import': false },
  define: { 'import.meta.dirname': '__dirname' },
});
// ASCII is read without decoding. esbuild has escaped all but patterns and tagged templates.
const asEscape = (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;
const ascii = readFileSync(join(dist, 'main.js'), 'utf8').replace(/[\u0080-\uffff]/g, asEscape);
writeFileSync(join(dist, 'main.js'), ascii);
// A default or namespace import shows as a helper's call around the require.
const whole = /[\w$]\(\s*require\("node:(?!https?")[^"]*/.exec(ascii);
if (whole) throw new Error(`${whole[0]}: import its members by name, as src/cli/start.ts may load it late.`);
const digest = createHash('sha256').update(ascii);
await build({
  ...common,
  entryPoints: ['src/cli/start.ts'],
  format: 'cjs',
  outfile: join(dist, 'start.cjs'),
  define: { 'import.meta.dirname': '__dirname', BUILD: JSON.stringify(digest.digest('hex').slice(0, 16)) },
});
const requireHere = createRequire(import.meta.url);
await build({
  ...common,
  entryPoints: Object.fromEntries(
    SELDOM_USED.map((name) => [fileOf(name), requireHere.resolve(ALIASES[name] ?? name)]),
  ),
  format: 'cjs',
  outdir: dist,
  outExtension: { '.js': '.cjs' },
});
const library = await build({
  ...common,
  entryPoints: ['src/index.ts'],
  format: 'esm',
  splitting: true,
  outdir: dist,
  chunkNames: 'chunks/[name]-[hash]',
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
if (!testFolder) {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
  // The types mention Buffer and NodeJS, and tsc loads no @types package that it is not told to.
  const types = join(dist, 'types/index.d.ts');
  writeFileSync(types, `/// <reference types="node" />\n${readFileSync(types, 'utf8')}`);
}

// `--help` is answered from text made here, so that it loads nothing.
const help = execFileSync(
  process.execPath,
  ['-e', 'require(process.argv[1]).load("", false).main()', '--', join(dist, 'start.cjs'), '--help'],
  { encoding: 'utf8' },
);
// Without `--`, Node takes sortie's --env-file for its own. `env -S` could pass it, but busybox lacks that.
// So the second line is both a shell command and harmless JavaScript.
const entry = `#!/bin/sh
':' //; exec node -- "$0" "$@"
if (process.argv.length === 3 && process.argv[2] === '--help') {
  try {
    require('node:fs').writeSync(1, ${JSON.stringify(help)});
  } catch (error) {
    process.exitCode = error.code === 'EPIPE' ? 141 : 125;
  }
} else require('./start.cjs').load(process.argv[2], !process.argv.includes('--dry-run')).main();
`;
writeFileSync(join(dist, 'sortie.cjs'), entry);
chmodSync(join(dist, 'sortie.cjs'), 0o755);
writeFileSync(join(dist, 'keeper.cjs'), "require('./start.cjs').load('keeper').keeperMain();\n");

writeFileSync(join(dist, 'sortie.schema.json'), await schemaText());

const inputs = [command, library].flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = [
  ...new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [])),
].sort();
const notices = packages.map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8').trim() : ''}\n`;
});
writeFileSync(join(dist, 'THIRD-PARTY-LICENSES.txt'), notices.join(`\n${'-'.repeat(80)}\n\n`));
