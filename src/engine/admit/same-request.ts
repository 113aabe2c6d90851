import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../../errors.ts';
import { type JobRecord, lanesOrSelf } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';

type Target = Pick<Submission, 'cluster' | 'spec'>;

/** These say how a job was described or checked, and not what runs. */
const INCIDENTAL: (keyof JobSpec)[] = [
  'origin',
  'checks',
  'edits',
  'limits',
  'requireClean',
  'secretSources',
  'secretDigests',
  'typedNames',
];

/** A key stands for one request. The first job's result would pass for that of any other. */
export function refuseOtherRequest(key: string, first: JobRecord, targets: Target[]): void {
  const earlier: Target[] = lanesOrSelf(first);
  const clustersOf = (some: Target[]): string[] => some.map(({ cluster }) => cluster.name);
  const differences = isDeepStrictEqual(clustersOf(earlier), clustersOf(targets))
    ? targets.flatMap(({ spec }, index) => fieldsThatDiffer((earlier[index] as Target).spec, spec))
    : ['cluster'];
  if (!differences.length) return;
  throw usageError(
    `The key ${key} was used for ${first.id}, which differs from this job in: ${[...new Set(differences)].join(', ')}.`,
    `Give this job another key. For that one's result: sortie wait ${first.id}`,
  );
}

/** In words, such as `memory`. */
export function fieldsThatDiffer(stored: JobSpec, spec: JobSpec): string[] {
  // As the ledger would give it back.
  const asked: JobSpec = JSON.parse(JSON.stringify(spec));
  // A script's other fields follow from its text and the job's name, and older records lack them.
  if (stored.command.kind === 'script' && asked.command.kind === 'script' && !stored.command.path) {
    const { kind, file, text, isTemplate, interpreter, args, directives, output } = asked.command;
    asked.command = JSON.parse(JSON.stringify({ kind, file, text, isTemplate, interpreter, args, directives, output }));
  }
  const fields = Object.keys({ ...stored, ...asked }) as (keyof JobSpec)[];
  return fields
    .filter((field) => !INCIDENTAL.includes(field) && !isDeepStrictEqual(stored[field], asked[field]))
    .map((field) => field.replace(/(Bytes|Seconds)$/, '').replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));
}
