import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { diskPath, textFromBytes } from '../../src/text/bytes.ts';
import { treeOf } from '../support/tree.ts';
import { sh } from './jobs.ts';

const TRAPS = [...' \t\n\r\'"\\`!#%&*,;<=>?[]{}|~$é語\x01\x7f', '$(id)', '$HOME', '$$', '%j', '--', '-n', '\\n', '😀'];
const anyText = fc.string({
  unit: fc.oneof(
    fc.constantFrom(...TRAPS),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }).filter((sign) => sign !== '\0'),
  ),
});
/** A job is slow next to a value, so each job carries many, and a failure shows them all in its diff. */
const values = (seed) => ['', ...TRAPS, ...fc.sample(anyText, { seed, numRuns: 200 })];

/** Names that a shell owns or is changed by, and some that the runner's own scripts use. */
const SHELL_NAMES = 'UID EUID PPID IFS OPTIND RANDOM SECONDS SHLVL LINENO PS1 PS4 CDPATH _ dir id code sortie_dir';

const NAMES = [
  ...['a space', `'single' "double"`, 'new\nline', '\nleading', 'trailing\n', 'in\n/\nfolder', 'back\\slash\\n'],
  ...['-dash', '--dash/-n', 'café 語', '$(id) `id`;&', '*?[a]', 'a|b|c', 'tab\t\r', ' ', `${'long'.repeat(60)}/x`],
  // Apple's disks refuse names that are not UTF-8.
  ...(process.platform === 'linux' ? ['bad\udcff\udce9', 'bad\udc80/inside'] : []),
];

export function bytes(it) {
  it('passes any argument', async ({ world, expect }) => {
    const args = [...values(1), '--json', '--help', 'x'.repeat(50_000)];
    expect(wordsOf(await world.json(['run', '--', 'printf', '%s\\0', ...args]))).toEqual(args);
  });

  it('passes any variable', async ({ world, expect }) => {
    const variables = [
      ...values(2).map((value, index) => `V${index}=${value}`),
      ...SHELL_NAMES.split(' ').map((name) => `${name}=a '$b' ${name}`),
    ];
    const job = await world.json(['run', ...variables.flatMap((word) => ['-e', word]), '--', 'env', '-0']);
    const arrived = new Set(wordsOf(job));
    expect(variables.filter((word) => !arrived.has(word))).toEqual([]);
  });

  it('runs a program whose name looks like a variable', async ({ world, expect }) => {
    world.write({ 'lr=1/run': '#!/bin/sh\necho ran' }, 0o755);
    expect(await world.sortie(['run', '-e', 'UID=3', '--', 'lr=1/run'])).toMatchObject({ code: 0, stdout: 'ran\n' });
  });

  if (process.platform === 'linux') {
    it('passes words that are not UTF-8', async ({ world, expect }) => {
      const line = `bad=$(printf 'a\\377\\351'); export B="$bad"
        exec "$@" -e "A=$bad" -e B -- sh -c 'printf "%s\\0" "$A" "$B" "$0"' "$bad"`;
      const job = await world.json(['run'], { through: ['sh', '-c', line, 'sh'] });
      expect(wordsOf(job)).toEqual(Array(3).fill('a\udcff\udce9'));
    });
  }

  it('carries any file name, links and run bits there and back', async ({ world, expect }) => {
    const sent = join(world.project, 'sent');
    for (const [index, name] of NAMES.entries()) {
      const path = join(sent, name);
      mkdirSync(diskPath(dirname(path)), { recursive: true });
      writeFileSync(diskPath(path), `content ${index}`, { mode: index % 2 ? 0o755 : 0o644 });
      symlinkSync(diskPath(name), join(sent, `link-${index}`));
      symlinkSync('nowhere', diskPath(`${path}.link`));
    }
    const job = await world.json(['run', ...sh('cp -PRp sent back')]);
    expect(treeOf(join(job.outputDir, 'back'))).toEqual(treeOf(sent));
    expect(world.outputs(job.id).filter((path) => !path.startsWith('back/'))).toEqual([]);
  });
}

function wordsOf({ outputDir }) {
  return textFromBytes(readFileSync(join(outputDir, 'sortie.log')))
    .split('\0')
    .slice(0, -1);
}
