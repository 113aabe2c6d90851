import type { Discovered } from '../discovered.ts';
import type { Root } from './root.ts';

export async function discoverInRoot(_root: Root, _signal?: AbortSignal): Promise<Discovered[]> {
  throw new Error('not built');
}
