import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { realPathIfAny } from '../config/index.ts';
import type { Context } from '../engine/context.ts';
import { usageError } from '../errors.ts';
import { shortHash } from '../model/id.ts';
import { holding, tryLock } from '../system/lock.ts';

/** Two processes in one run would each send what the other has. */
export async function holdingFolder<T>({ places }: Context, dir: string, work: () => Promise<T>): Promise<T> {
  const lock = tryLock(join(places.home, 'locks', `load-${shortHash(withoutLinks(dir))}`));
  if (!lock) throw usageError(`Another sortie is at work in ${dir}.`, 'Wait for it, or stop it with Ctrl-C.');
  return holding(lock, work);
}

/** The same before the folder is made and after. */
function withoutLinks(path: string): string {
  return existsSync(path) ? realPathIfAny(path) : join(withoutLinks(dirname(path)), basename(path));
}
