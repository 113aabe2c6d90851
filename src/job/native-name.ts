import { SortieError } from './errors.ts';
import type { Submission } from './record.ts';

/** What the scheduler calls a job. */
export function nativeNameOf({ id, spec }: Pick<Submission, 'id' | 'spec'>): string {
  return spec.nativeName ?? id;
}

export class NameInUse extends SortieError {
  constructor(cluster: string, name: string) {
    super(
      'rejected',
      `${cluster} already has a job named ${name}.`,
      'Choose another name, or delete that job first. `sortie wait` deletes one of its own once the results are home.',
    );
  }
}
