import { SortieError } from '../errors.ts';
import type { Submission } from './run.ts';
import type { JobSpec } from './spec.ts';

/** What the scheduler calls a job. */
export function nativeNameOf({ id, spec }: Pick<Submission, 'id' | 'spec'>): string {
  return spec.nativeName ?? id;
}

/** On Slurm, the name of a job that does not go by its id. */
export function ownNameOf({ nativeName, command }: JobSpec): string | undefined {
  return nativeName ?? (command.kind === 'script' ? command.jobName : undefined);
}

type TaskRange = { first: number; last: number };

/** Each array's indices start at 0, so its name says which tasks it holds. */
export function arrayName(id: string, { first, last }: TaskRange): string {
  return `${id}.${first}-${last}`;
}

/** Undoes `arrayName`, if the name is that of one of this sweep's arrays. */
export function tasksInArrayName(id: string, name: string): TaskRange | undefined {
  const [, first, last] = (name.startsWith(`${id}.`) && /^(\d+)-(\d+)$/.exec(name.slice(id.length + 1))) || [];
  return first ? { first: Number(first), last: Number(last) } : undefined;
}

export class NameInUse extends SortieError {
  constructor(cluster: string, name: string) {
    super(
      'rejected',
      `${cluster} already has a job named ${name}.`,
      'Choose another name, or delete that job first. `sortie wait` deletes one of its own once the results are downloaded.',
    );
  }
}
