import { SortieError } from '../job/errors.ts';
import type { JobRecord } from '../job/record.ts';
import type { Command } from '../job/spec.ts';

/** Raise it, with a migration in `decodeRecord`, for any change but a new optional field. */
const LEDGER_FORMAT = 1;

export function encodeRecord(record: JobRecord): string {
  return `${JSON.stringify({ format: LEDGER_FORMAT, ...record }, null, 2)}\n`;
}

/** Gives `undefined` for a damaged record, and refuses one that a newer sortie wrote. */
export function decodeRecord(text: string, path: string): JobRecord | undefined {
  const { format, ...record } = parse(text);
  if (typeof format === 'number' && format > LEDGER_FORMAT) {
    throw new SortieError(
      'storage',
      `${path} has format ${format}, and this sortie knows only ${LEDGER_FORMAT}.`,
      'Upgrade sortie.',
    );
  }
  return format === LEDGER_FORMAT && isWhole(record) ? record : undefined;
}

function isWhole(record: Partial<JobRecord>): record is JobRecord {
  const { id, project, submittedAt, cluster, spec, status } = record;
  const texts = [
    id,
    project,
    submittedAt,
    cluster?.type,
    cluster?.name,
    spec?.name,
    status?.state,
    ...wordsOf(spec?.command),
  ];
  const tables = [spec?.links, spec?.outputs, spec?.limits];
  return texts.every((value) => typeof value === 'string') && tables.every((value) => value instanceof Object);
}

/** What must be text for a command to be shown. */
function wordsOf(command: Command | undefined): unknown[] {
  const listed = (words: unknown): unknown[] => (Array.isArray(words) ? words : [undefined]);
  if (command?.kind === 'shell') return [command.line];
  return command?.kind === 'argv' ? listed(command.argv) : [command?.file, ...listed(command?.args)];
}

function parse(text: string): Partial<JobRecord> & { format?: unknown } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
