import { SortieError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { LedgerRecord, PipelineRecord, Step } from '../model/pipeline.ts';
import type { Entry, Lane, Race } from '../model/race.ts';
import { asRun, type JobRecord, type JobRef, type RunRecord } from '../model/record.ts';
import type { Predecessor } from '../model/run.ts';
import type { Command } from '../model/spec.ts';
import type { Spread } from '../model/spread.ts';
import { isFinal } from '../model/status.ts';
import type { Sweep } from '../model/sweep.ts';
import { unlessFailing } from '../system/files.ts';

/** Raise it, with a migration in `decodeRecord`, for any change that an older sortie would misread. */
const LEDGER_FORMAT = 3;
/** Formats 2 and 3 only add fields and kinds, such as `lostResults` and `spread`, so all are read alike. */
const READABLE_FORMATS: unknown[] = [1, 2, LEDGER_FORMAT];
const CLUSTER_TYPES: Record<Cluster['type'], true> = {
  local: true,
  ssh: true,
  slurm: true,
  kubernetes: true,
  runai: true,
};

/** A record's kind is not stored: it follows from these fields, from `spec.sweep`, and for a pipeline from `steps`. */
type Stored = Omit<RunRecord, 'kind'> & { race?: Race; spread?: Spread; isHeld?: boolean };

export function encodeRecord(given: LedgerRecord): string {
  // A sweep's points can take megabytes, and all its lanes have the same.
  const { kind, ...record } = given.kind === 'spread' ? { ...given, spread: withAxes(given.spread, []) } : given;
  return `${JSON.stringify({ format: LEDGER_FORMAT, ...record, isHeld: kind === 'held' || undefined }, null, 2)}\n`;
}

/** Gives `undefined` for a damaged record, and refuses one that a newer sortie wrote. */
export function decodeRecord(text: string, path: string): LedgerRecord | undefined {
  const { format, ...record } = parse(text);
  if (typeof format === 'number' && format > LEDGER_FORMAT) {
    throw new SortieError(
      'storage',
      `${path} has format ${format}, and this sortie knows none past ${LEDGER_FORMAT}.`,
      'Upgrade sortie.',
    );
  }
  if (!READABLE_FORMATS.includes(format)) return undefined;
  if ('steps' in record) return isWholePipeline(record) ? { ...record, kind: 'pipeline' } : undefined;
  if (!isWhole(record)) return undefined;
  const strange = [record, ...((record.race ?? record.spread)?.lanes ?? [])].find(
    ({ cluster }) => !Object.hasOwn(CLUSTER_TYPES, cluster.type),
  );
  if (!strange) return withKind(record);
  throw new SortieError(
    'storage',
    `${path} names the cluster type ${JSON.stringify(strange.cluster.type)}, which this sortie does not know.`,
    'Upgrade sortie.',
  );
}

function withKind({ isHeld, race, spread, ...record }: Stored): JobRecord {
  if (spread) return { ...record, kind: 'spread', spread: withAxes(spread, record.spec.sweep?.axes ?? []) };
  if (race) return { ...record, kind: 'race', race };
  return isHeld && !isFinal(record.status.state) ? { ...record, kind: 'held' } : asRun(record);
}

function withAxes(spread: Spread, axes: Sweep['axes']): Spread {
  const lanes = spread.lanes.map((lane) => ({ ...lane, spec: { ...lane.spec, sweep: { ...lane.spec?.sweep, axes } } }));
  return { ...spread, lanes };
}

function isWhole(record: Partial<Stored>): record is Stored {
  const { id, project, submittedAt, cluster, spec, status, race, spread, after } = record;
  const texts = [
    id,
    project,
    submittedAt,
    cluster?.type,
    cluster?.name,
    spec?.name,
    status?.state,
    ...wordsOf(spec?.command),
    ...(race ? listed(race.lanes, (lane: Lane) => lane?.cluster?.type) : []),
    ...(race ? listed(race.entries, (entry: Entry) => entry?.submittedAt) : []),
    ...(spread ? listed(spread.lanes, (lane: Lane) => lane?.cluster?.type) : []),
    ...(spread ? listed(spread.shards, (shard: JobRef) => shard?.submittedAt) : []),
    ...(after ? listed(after, (earlier: Predecessor) => earlier?.submittedAt) : []),
  ];
  const tables = [spec?.links, spec?.outputs, spec?.limits];
  return texts.every((value) => typeof value === 'string') && tables.every((value) => value instanceof Object);
}

function isWholePipeline(record: object): record is Omit<PipelineRecord, 'kind'> {
  const { id, name, project, submittedAt, steps }: Partial<PipelineRecord> = record;
  const ofStep = (step: Step): unknown[] => [step?.name, step?.id, step?.submittedAt, ...listed(step?.needs)];
  return [id, name, project, submittedAt, ...listed(steps, ofStep).flat()].every((value) => typeof value === 'string');
}

/** What must be text for a command to be shown. */
function wordsOf(command: Command | undefined): unknown[] {
  if (command?.kind === 'shell') return [command.line];
  return command?.kind === 'argv' ? listed(command.argv) : [command?.file, ...listed(command?.args)];
}

/** Anything but a list gives one item that is no text. */
function listed<T>(items: unknown, textOf = (item: T): unknown => item): unknown[] {
  return Array.isArray(items) ? items.map((item) => textOf(item)) : [undefined];
}

function parse(text: string): Partial<Stored> & { format?: unknown } {
  return unlessFailing(() => JSON.parse(text)) ?? {};
}
