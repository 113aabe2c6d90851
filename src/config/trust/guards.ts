/** When a job key in a project's file needs trust. Each row of the key table names one of these. */
import { CONNECTS, type Guarded, guarded, SENDS_FILE } from '../../model/guarded.ts';
import { outsideOf } from '../../system/local-paths.ts';
import type { Input } from '../../text/input.ts';
import { localPath } from '../../text/paths.ts';
import { parsePlace, placeNames } from '../on.ts';
import { parseAssignment } from '../params/keys.ts';

export const RUNS_BESIDE = 'runs with a command that you type';
const SENDS_SECRETS = 'hands secrets of yours to the job';

/** Variables that decide which program a command starts, or which file its log replaces. */
const STEERING_VARIABLE =
  /^(PATH|BASH_ENV|BASH_FUNC\w*|ENV|ZDOTDIR|(LD|DYLD|GIT)_\w+|PYTHON(PATH|HOME|STARTUP|USERBASE)|NODE_(OPTIONS|PATH)|PERL5(OPT|LIB)|RUBYOPT|SBATCH_OUTPUT)$/;

/** `path` leads to the key, and `clusters` are those that need no trust to be named. */
export type Guard = (path: string[], input: Input, clusters: Set<string>) => Guarded[];

/** For a key that asks for resources, or acts only inside a job. */
export const never: Guard = () => [];

/** `off` is the value that turns the key off. */
export function always(effect: string, off?: unknown): Guard {
  return (path, { value }) => (value === off ? [] : [guarded(path, value, effect)]);
}

export const forSecrets = always(SENDS_SECRETS);
export const forSetup = always(RUNS_BESIDE, '');

export const ifUnknownCluster: Guard = (path, input, clusters) =>
  placeNames(input).every((name) => clusters.has(parsePlace(name).cluster))
    ? []
    : [guarded(path, input.value, CONNECTS)];

export const ifSteering: Guard = (path, input) =>
  [...input.entries()]
    .filter(([name]) => STEERING_VARIABLE.test(name))
    .map(([name, { value }]) => guarded([...path, name], value, RUNS_BESIDE));

export const ifSecretVolume: Guard = (path, input) =>
  [...input.entries()]
    .filter(([, volume]) => typeof volume.value !== 'string' && volume.entries().has('secret'))
    .map(([mount, { value }]) => guarded([...path, mount], value, SENDS_SECRETS));

export function ifOutside(effect = SENDS_FILE, filesIn = wordsIn): Guard {
  return (path, input) =>
    filesIn(input).flatMap((file) => {
      const { folder, env } = input.source;
      const outside = outsideOf(folder, localPath(file, folder, env));
      return outside ? guarded(path, outside, effect) : [];
    });
}

export const ifScriptOutside = ifOutside(SENDS_FILE, (input) => {
  const isTable = typeof input.value === 'object' && !Array.isArray(input.value);
  return wordsIn((isTable && input.entries().get('file')) || input);
});

export const ifPointsOutside = ifOutside(SENDS_FILE, (input) =>
  wordsIn(input).flatMap((word) => (parseAssignment(word) ? [] : word.replace(/^\+/, ''))),
);

function wordsIn(input: Input): string[] {
  return input.items().flatMap(({ value, written }) => (typeof value === 'string' ? value : (written ?? [])));
}
