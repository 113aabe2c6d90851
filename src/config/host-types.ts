import { join } from 'node:path';
import { shortHash } from '../model/id.ts';
import { readTextIfAny, writeAtomically } from '../system/files.ts';

/** What an ssh host that has no table can be. */
export type HostType = 'slurm' | 'ssh';

/** What the host was found to be when it was last asked, which lets a request be settled before any contact. */
export function knownHostType(home: string, host: string): HostType | undefined {
  const type = readTextIfAny(fileOf(home, host));
  return type === 'slurm' || type === 'ssh' ? type : undefined;
}

export function noteHostType(home: string, host: string, type: HostType | undefined): void {
  writeAtomically(fileOf(home, host), type ?? '');
}

function fileOf(home: string, host: string): string {
  return join(home, 'cache', `host-${shortHash(host)}`);
}
