import type { Options } from '../context.ts';
import type { Adopted } from './adopt.ts';

export type { Adopted };

export interface AdoptOptions extends Options {
  /** Record nothing. */
  dryRun?: boolean;
}

/**
 * Finds this user's jobs on clusters, by default on all that are configured, and records those that this machine
 * does not know. They can then be listed, followed, cancelled and pulled like its own.
 */
export async function adopt(names: string[] = [], options: AdoptOptions = {}): Promise<Adopted> {
  return (await import('./adopt.ts')).adoptFrom(names, options);
}
