import { usageError } from '../errors.ts';
import { nearest } from '../text/suggest.ts';
import type { FrontEnd } from './front-end.ts';

export type { Invocation } from './front-end.ts';

/** Each folder names the commands that it stands in for. */
const FOLDERS = [
  () => import('./csub/index.ts'),
  () => import('./scale-test/index.ts'),
  () => import('./maester/index.ts'),
  () => import('./cluv/index.ts'),
  () => import('./brun/index.ts'),
];

async function loadFrontEnds(): Promise<Map<string, FrontEnd>> {
  const folders = await Promise.all(FOLDERS.map((load) => load()));
  return new Map(folders.flatMap(({ commands }) => Object.entries(commands)));
}

export async function toolNames(): Promise<string[]> {
  return [...(await loadFrontEnds()).keys()];
}

export async function frontEndOf(tool: string): Promise<FrontEnd> {
  const frontEnds = await loadFrontEnds();
  const found = frontEnds.get(tool);
  if (found) return found;
  const close = nearest(tool, frontEnds.keys());
  throw usageError(
    `sortie does not stand in for ${JSON.stringify(tool)}.`,
    close ? `Did you mean ${close}?` : `The tools are: ${[...frontEnds.keys()].join(', ')}.`,
  );
}
