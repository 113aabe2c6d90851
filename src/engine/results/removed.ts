import { type SortieError, usageError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import { isRun, type JobRecord } from '../../model/record.ts';
import { outputDirOf } from './output-dir.ts';

export function removedError(record: JobRecord): SortieError {
  if (!isRun(record) || !record.placement) return usageError(`${publicId(record)} never ran.`, record.status.detail);
  const hint = `What was downloaded went to ${outputDirOf(record)}.`;
  return usageError(`gc has removed ${publicId(record)} from ${record.cluster.name}.`, hint);
}
