import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, usageError } from '../errors.ts';
import { SAMPLED_EVENTS, type SampledEvent, type SampledTimes } from '../model/stages.ts';
import { readTextFile } from '../system/text-file.ts';

const LIMIT_BYTES = 256 * 1024 * 1024;
const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|[+-]\d\d:?\d\d)$/i;

/** Whose time the scale test's sampler writes for an event that it did not see. */
const DEFAULTS: Partial<Record<SampledEvent, SampledEvent>> = {
  firstEviction: 'podSchedulingDecision',
  firstPVCBindRequest: 'podSchedulingDecision',
  firstPVCBind: 'podSchedulingDecision',
  backendJobCreated: 'workloadCreated',
};

/** A `submitted.json` or `sampled.json`, which have the formats of the Run:ai scale test. */
export interface Entries {
  path: string;
  entries: unknown[];
}

export function readEntries(dir: string, file: string): Entries | undefined {
  const path = join(dir, file);
  if (!existsSync(path)) return undefined;
  const text = readTextFile(path, 'result file', LIMIT_BYTES).trim();
  const fix = 'If the scale test is still writing it, try again. Otherwise restore it from a copy.';
  if (!text) throw usageError(`${path} is empty.`, fix);
  let entries: unknown;
  try {
    entries = JSON.parse(text);
  } catch (error) {
    throw usageError(`${path} is not valid JSON: ${messageOf(error)}.`, fix);
  }
  if (Array.isArray(entries)) return { path, entries };
  throw usageError(`${path} does not hold a list of workloads.`, 'It must be a JSON array, like [{"jobName": ...}].');
}

export interface Entry {
  name: string;
  project: string;
  key: string;
  fields: Record<string, unknown>;
  text(field: string): string;
  time(field: string): number | undefined;
  refuse(cause: string): never;
}

export function* entriesOf({ path, entries }: Entries): Generator<Entry> {
  for (const [index, value] of entries.entries()) {
    const fields = (value ?? {}) as Record<string, unknown>;
    const refuse = (cause: string, fix = 'Correct it, or restore the file from a copy.'): never => {
      throw usageError(`Entry ${index + 1} of ${path} ${cause}.`, fix);
    };
    const text = (field: string): string => {
      const written = fields[field];
      return (typeof written === 'string' && written.trim()) || refuse(`has no ${field}`);
    };
    const time = (field: string): number | undefined => {
      const written = fields[field];
      if (written === undefined || written === null || written === '') return undefined;
      const fix = 'Write it with its time zone, like 2024-05-01T12:00:00+00:00.';
      return parseTime(String(written)) ?? refuse(`has ${JSON.stringify(written)} as its ${field}`, fix);
    };
    const [name, project] = [text('jobName'), text('projectName')];
    yield { name, project, key: `${project}/${name}`, fields, text, time, refuse };
  }
}

export function submissionTime(entry: Entry): number {
  return entry.time('submitTimestamp') ?? entry.refuse('has no submitTimestamp');
}

/** The scale test's own sampler fills every field. sortie never has this one. */
export function isFromOriginal({ fields }: Entry): boolean {
  return fields.backendJobCreatedTimestamp !== null;
}

/** The times of an entry of `sampled.json`, without those that the scale test's sampler made up. */
export function measuredIn(entry: Entry): SampledTimes {
  const timeOf = (event: SampledEvent) => entry.time(`${event}Timestamp`);
  const times: SampledTimes = {};
  for (const event of SAMPLED_EVENTS) {
    const [at, source] = [timeOf(event), isFromOriginal(entry) && DEFAULTS[event]];
    if (at !== undefined && !(source && at === timeOf(source))) times[event] = at;
  }
  return Object.keys(times).length ? times : entry.refuse('has no time, such as podSchedulingDecisionTimestamp');
}

/** `Date.parse` alone would guess at other forms, and read a time without a zone as local. */
function parseTime(text: string): number | undefined {
  const [, day, time, zone = ''] = TIME.exec(text.trim()) ?? [];
  const at = day ? Date.parse(`${day}T${time}${zone.toUpperCase()}`) : Number.NaN;
  return Number.isNaN(at) ? undefined : at;
}
