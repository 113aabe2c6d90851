import { lstatSync, statSync } from 'node:fs';
import { usageError } from '../errors.ts';
import { unlessFailing } from './files.ts';

/** On a shared disk, anyone may put a file above the user's folder, and change it later. Root can do anything as it is. */
export function requireOwnFile(file: string): void {
  // Whatever keeps a file from being looked at is reported when it is read.
  const owners = [lstatSync, statSync].map((stat) => unlessFailing(() => stat(file).uid));
  const stranger = owners.find((uid) => uid !== undefined && uid !== 0 && uid !== process.getuid?.());
  if (stranger === undefined) return;
  throw usageError(
    `${file} belongs to another user (uid ${stranger}), so sortie does not read it.`,
    'Work in a copy or a clone of your own, or give your own folder a file of that name.',
  );
}
