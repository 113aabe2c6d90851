import type { Options } from '../context.ts';

export type AdoptOptions = Options;
export type Adopted = unknown;

export async function adopt(_names: string[] = [], _options: AdoptOptions = {}): Promise<Adopted[]> {
  throw new Error('not built');
}
