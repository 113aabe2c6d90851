import type { JobSpec } from '../../model/spec.ts';
import { addingGlobs, globMatcher } from '../../text/globs.ts';
import { selfAndParents } from '../../text/paths.ts';
import type { OutputFile, Outputs } from '../backend.ts';

const LINE = /^([0-9a-f]+)\|(\d+)\|(-?\d+)\|([^|]*)\|(?:\.\/)?(.+)$/is;
const FILE_TYPE = 0o170000;
const LINK = 0o120000;

/** A file that has not changed for this long is taken to be between two versions, and not in the middle of one. */
export const QUIET_SECONDS = 2;
/** How far a file server's clock may be ahead. A time beyond that was set on purpose. */
const MOST_SKEW_SECONDS = 3600;

/** Reads what the runner's `describe` prints. */
export function parseListing(text: string): OutputFile[] {
  const files = text.split('\n').flatMap((line) => parseLine(line) ?? []);
  return [...new Map(files.map((file) => [file.path, file])).values()];
}

export function parseLine(line: string): OutputFile | undefined {
  const [, mode = '', bytes = '', modified = '', stamp = '', name] = LINE.exec(line) ?? [];
  if (!name) return undefined;
  const bits = Number.parseInt(mode, 16);
  return {
    // A newline at the start of a name follows a real slash, so the last two of a run of slashes are the escape.
    path: name.replace(/\/\/n/g, '\n'),
    isLink: (bits & FILE_TYPE) === LINK,
    bytes: Number(bytes),
    mode: bits & 0o777,
    modifiedSeconds: Number(modified),
    stamp: `${bytes} ${stamp}`,
  };
}

/** Marks a file whose writer may still run. `nowSeconds` is the cluster's clock. */
export function whileWritable(file: OutputFile, nowSeconds: number): OutputFile {
  const age = nowSeconds - file.modifiedSeconds;
  return { ...file, mayChange: true, isFresh: age <= QUIET_SECONDS && age > -MOST_SKEW_SECONDS };
}

/** Of the files that a job listed, those that are its outputs. */
export function selectOutputs(files: OutputFile[], { outputs, links, prepare }: JobSpec): OutputFile[] {
  // A workdir on this machine can hold the outputs of earlier jobs.
  const skipped = new Set(['sortie-runs', ...Object.keys(links), ...(prepare ? ['.venv'] : [])]);
  if (!addingGlobs(outputs).length) {
    // An environment can have any name, but has one of these inside.
    for (const { path } of files) {
      const environment = /^(.+)\/(pyvenv\.cfg|conda-meta\/history)$/s.exec(path)?.[1];
      if (environment) skipped.add(environment);
    }
  }
  const named = globMatcher(outputs);
  return files.filter(({ path }) => named(path) && !selfAndParents(path).some((part) => skipped.has(part)));
}

/** For a job that has none, or whose outputs are `lost`. */
export function noOutputs(lost?: string): Outputs {
  const readers = { readSmall: async () => new Map(), async *readLarge() {} };
  return { files: [], lost, ...readers, written: async () => ({ files: [], gaps: [], ...readers }) };
}
