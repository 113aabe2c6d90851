import { join, posix, relative } from 'node:path';
import { inputsOf } from '../../model/command-inputs.ts';
import type { JobSpec } from '../../model/spec.ts';
import { realPathIfAny } from '../../system/local-paths.ts';
import { globMatcher } from '../../text/globs.ts';
import { selfAndParents } from '../../text/paths.ts';

const BETWEEN_WORDS = /[\s'"`\\=,:;&|()<>@[\]{}]+/;
const OWN_FOLDER = /\$(?:PWD|\{PWD\}|\(pwd\))\//g;
const PYTHON_MODULE = /\s-m\s+([\w.]+)/g;

/**
 * Which of the project's files bear on a step with these `inputs`: they, what the job names, and what any link among
 * those leads to. In doubt a file counts, as a needless run does less harm than an old result.
 */
export function stepFiles(project: string, spec: JobSpec, globs: string[], links: string[]): (path: string) => boolean {
  const named = namedBy(spec);
  const isListed = globs.length ? globMatcher(globs) : () => false;
  const reached = new Set<string>();
  const counts = (path: string): boolean =>
    named.has(path) || isListed(path) || selfAndParents(path).some((up) => reached.has(up));
  const follow = (path: string): unknown =>
    reached.add(relative(realPathIfAny(project), realPathIfAny(join(project, path))));
  const unfollowed = new Set(links);
  for (const path of [...named]) {
    const link = selfAndParents(path).find((up) => up !== path && unfollowed.has(up));
    if (link) reached.add(link) && follow(path);
  }
  for (let before = -1; unfollowed.size !== before; ) {
    before = unfollowed.size;
    for (const link of unfollowed) if (counts(link) && unfollowed.delete(link)) follow(link);
  }
  return counts;
}

/** `inputsOf` knows quotes and `cd`, but leaves out what may be no input, such as all that comes after `make`. */
function namedBy(spec: JobSpec): Set<string> {
  const { command, setup, env, params, sweep, prepare, subfolder } = spec;
  const call =
    command.kind === 'shell'
      ? [command.line]
      : command.kind === 'argv'
        ? command.argv
        : [command.text, ...command.args];
  const values = sweep?.axes.flatMap(({ rows }) => rows.flat()) ?? [];
  const text = [setup, ...call, ...Object.values(env), params?.json, ...values].join(' ').replace(OWN_FOLDER, '');
  const modules = [...text.matchAll(PYTHON_MODULE)].map(([, name = '']) => name.replaceAll('.', '/'));
  const words = [...text.split(BETWEEN_WORDS), ...modules.flatMap((path) => [`${path}.py`, `${path}/__main__.py`])];
  const paths = words.filter((word) => /^[^/]/.test(word)).map((word) => posix.join(subfolder, word));
  return new Set([...inputsOf(spec), ...paths, ...(prepare?.files ?? [])]);
}
