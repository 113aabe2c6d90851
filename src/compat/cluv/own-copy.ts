import { randomBytes } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { readTextIfAny } from '../../system/files.ts';
import { leadsOut } from '../../text/paths.ts';
import { assignments, expandingWord, quoteAll } from '../../text/shell-words.ts';
import { type Checkout, STAND_INS } from './checkout.ts';
import handBack from './hand-back.sh?raw';
import type { JobScript } from './job-script.ts';
import prolog from './prolog.sh?raw';
import { Redirector } from './redirect.ts';
import type { Settings } from './settings.ts';
import type { Variables } from './tables.ts';

/** What makes uv change an environment, or want other packages than a plain `uv sync` installs. */
const SYNCS =
  /\buv\b.*\s(sync|pip|add|remove|venv)\b|\bpip3? install\b|\s--(extra|group|package|all-(extras|groups|packages))\b|\bcp\b.*\.venv\b/;
const LEAVES_MEMBER = /\b(cd|pushd)\s|\s--(directory|project)\b/;
const SHELL_FILE = /[\w./+@%-]*\.(ba)?sh\b/;

/** A job, adapted to run its own copy of the code wherever it names the shared checkout. */
export interface OwnCopy {
  text: string;
  args: string[];
  prolog: string;
  /** The folder whose making lets the job go on, if it has to wait for one. */
  gate?: string;
}

export interface Site {
  checkout: Checkout;
  /** The commit's files, from the repository's top. */
  files: string[];
}

export function ownCopyOf(
  settings: Settings,
  entry: { script: JobScript; variables: Variables },
  site: Site,
  command: string[],
  isGated: boolean,
): OwnCopy {
  const { checkout, files } = site;
  const folder = `${STAND_INS}/${randomBytes(6).toString('hex')}`;
  // `git clone` names its folder after the last part of the path.
  const detour = `${folder}/${posix.basename(checkout.top).replace(/[^\w.+@%-]/g, '_')}`;
  const redirector = new Redirector({ checkouts: [checkout.top, checkout.real], detour }, checkout.variables);
  // A script must see one folder, however it names it. Arguments and variables change only where code is at stake.
  const only = codeTest(files);
  const { env, paths } = entry.variables;
  // In `env`, a path that differs from job to job would call for a new environment each time.
  const exports = Object.entries({ ...env, ...paths }).flatMap(([name, value]) => {
    const changed = redirector.redirect(`${name}=${value}`, { only }).slice(name.length + 1);
    return changed === value ? [] : `export ${name}=${expandingWord(changed)}\n`;
  });

  const called = new Map<string, { before: string; after?: string }>();
  const follow = (word: string): void => {
    for (const file of filesNamed(word, files)) {
      const path = join(settings.repository, file);
      const before =
        called.has(file) || !lstatSync(path, { throwIfNoEntry: false })?.isFile() ? '' : readTextIfAny(path);
      if (!before) continue;
      called.set(file, { before });
      called.set(file, { before, after: redirector.redirect(before, { onWord: follow }) });
    }
  };
  // A script that names itself must not be followed with its own variables already set.
  const own = relative(settings.repository, entry.script.path);
  called.set(own, { before: entry.script.text });
  const text = redirector.redirect(entry.script.text, { onWord: follow });
  if (files.includes(own)) called.set(own, { before: entry.script.text, after: text });
  const args = command.map((word) => redirector.redirect(word, { only, onWord: follow }));

  const patches = [...called].flatMap(([file, { before, after = before }]) =>
    after === before ? [] : `cluv_patch ${quoteAll([file, after])} || return\n`,
  );
  const texts = [...[...called.values()].map(({ before }) => before), ` ${command.join(' ')}`];
  const all = texts.join('\n').replace(/^\s*#.*|\\\n/gm, '');
  const syncs = SYNCS.test(all) || (settings.isWorkspace && LEAVES_MEMBER.test(all));
  const gate = isGated ? `${checkout.top}/${folder}/won` : undefined;
  const variables = assignments({
    cluv_checkout: checkout.top,
    cluv_real: checkout.real,
    cluv_prefix: checkout.commit && settings.prefix,
    cluv_has_commit: Boolean(checkout.commit),
    cluv_stand_in: `${checkout.top}/${detour}`,
    cluv_is_redirected: redirector.isUsed,
    cluv_gate: gate,
    cluv_venv: posix.join(settings.workspace, '.venv'),
    // A shared environment finds the job's packages through PYTHONPATH.
    cluv_owns_venv: settings.isPackage && (syncs || all.includes('PYTHONPATH=')),
    cluv_syncs: syncs,
    cluv_has_container: /\b(apptainer|singularity)\b/.test(all),
  });
  return {
    text,
    args,
    gate,
    prolog: `${variables}cluv_patches() {\n${patches.join('')}:\n}\n${handBack}${prolog}${exports.join('')}`,
  };
}

/** The project's shell scripts that a word may name, from whatever folder. */
function filesNamed(word: string, files: string[]): string[] {
  const name = SHELL_FILE.exec(word)?.[0];
  return name ? files.filter((file) => posix.basename(file) === posix.basename(name)) : [];
}

/** A folder that is committed only to be there, with a `.gitkeep` or a README, is for data. */
function codeTest(files: string[]): (path: string) => boolean {
  const code = new Set(['.', ...files]);
  for (const file of files.filter((path) => !/(^|\/)(\.[^/]*|README[^/]*)$/.test(path)))
    for (let folder = posix.dirname(file); !code.has(folder); folder = posix.dirname(folder)) code.add(folder);
  return (path) => code.has(path) || /(^|\/)\.(venv|git)(\/|$)|\.(py|sh)$/.test(path);
}

/** Where the job starts, for the `chdir` of its script. A folder of the project is the job's own. */
export function startOf(settings: Settings, checkout: Checkout | undefined, chdir = '.'): string {
  if (!checkout) return posix.isAbsolute(chdir) ? chdir : posix.join(settings.member, chdir);
  const path = posix.resolve(checkout.top, settings.prefix, settings.member, chdir);
  const inProject = [checkout.top, checkout.real].map((top) => posix.relative(posix.join(top, settings.prefix), path));
  return inProject.map((inner) => inner || '.').find((inner) => !leadsOut(inner)) ?? path;
}
