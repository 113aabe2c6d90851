import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../../config/text-file.ts';
import { messageOf, usageError } from '../../job/errors.ts';
import type { Recording } from './model.ts';
import { type Entries, scaleTestRecording } from './scale-test.ts';

const LIMIT_BYTES = 256 * 1024 * 1024;

export function hasScaleTest(dir: string): boolean {
  return existsSync(join(dir, 'submitted.json'));
}

/** Reads a result folder of the Run:ai scale test. */
export function readScaleTest(dir: string): Recording {
  const sampled = join(dir, 'sampled.json');
  return scaleTestRecording(
    readEntries(join(dir, 'submitted.json')),
    existsSync(sampled) ? readEntries(sampled) : undefined,
  );
}

function readEntries(path: string): Entries {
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
