import { shortHash } from '../model/id.ts';
import type { Submission } from '../model/run.ts';
import type { JobSpec } from '../model/spec.ts';
import { quote } from '../text/shell-words.ts';
import environment from './environment.sh?raw';
import python from './python.sh?raw';
import sitecustomize from './sitecustomize.py?raw';

const STEERS_BUILDS =
  /^(?:(?:PIP|UV|CONDA|MAMBA|PIXI|POETRY|PDM|HATCH|NPM|NODE|YARN|CARGO|CMAKE|SKBUILD|SETUPTOOLS|GIT|GITHUB|GH|HF|SSL|LD|DYLD|TORCH|FLASH_ATTENTION|DS_BUILD|USE|BUILD|FORCE|WITH)_.*|(?:CUDA|CUDNN|NVCC|ROCM|HIP|PYTHON|RUST).*|.*(?:FLAGS|PATH|_PROXY|_HOME|_ROOT|_ARCH_LIST|_CA_BUNDLE)|CC|CXX|FC|HOME|TMPDIR|MAX_JOBS|NETRC)$/i;
/** A script of the project's may read any variable. */
const RUNS_SCRIPT = /\.(?:sh|bash|py)\b|\bmake\b|(?:^|[;&|]\s*)\.\//m;

/** The variables that `prepare` gets. A typed one, such as a seed, is the command's alone unless it bears on a build. */
export function buildVariables(spec: JobSpec): { env: JobSpec['env']; passed: Record<string, string> } {
  const run = spec.prepare?.run ?? '';
  const named = new Set([run, spec.setup, ...Object.values(spec.paths)].join(' ').split(/\W+/));
  const bears = ([name]: [string, string]): boolean =>
    !spec.typedNames?.includes(name) || named.has(name) || STEERS_BUILDS.test(name) || RUNS_SCRIPT.test(run);
  const chosen = (table: Record<string, string> = {}) => Object.fromEntries(Object.entries(table).filter(bears));
  return { env: chosen(spec.env), passed: chosen(spec.passedVariables) };
}

/** Names all that the client knows to go into `prepare`. The cluster tells apart builds that differ in more. */
export function environmentHash({ project, spec, prepareDigests }: Submission): string | undefined {
  const { prepare, setup, paths, image, binds, containerOptions } = spec;
  const { env, passed } = buildVariables(spec);
  const variables = { ...env, ...passed };
  const sorted = (table: Record<string, string>): string[][] => Object.entries(table).sort();
  return (
    prepare &&
    shortHash(project, prepare, prepareDigests, setup, sorted(variables), sorted(paths), image, binds, containerOptions)
  );
}

/** The files that keep an environment from supplying old code. Under `sync = "none"` the job has no code of its own. */
export function environmentFiles({ spec }: Submission): Record<string, string> {
  return {
    ...(spec.prepare && { 'environment.sh': environment }),
    ...(spec.sync !== 'none' && { 'python.sh': `sortie_sitecustomize=${quote(sitecustomize)}\n${python}` }),
  };
}
