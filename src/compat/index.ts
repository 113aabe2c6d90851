import { usageError } from '../errors.ts';
import { nearest } from '../text/suggest.ts';
import { brunTools } from './brun/index.ts';
import { cluv } from './cluv/index.ts';
import { csub } from './csub/index.ts';
import type { FrontEnd } from './front-end.ts';
import { maester } from './maester/submit.ts';
import { scaleTest } from './scale-test/index.ts';

const FRONT_ENDS = new Map<string, FrontEnd>(
  Object.entries({ csub, 'scale-test': scaleTest, maester, cluv, ...brunTools }),
);

export const TOOL_NAMES = [...FRONT_ENDS.keys()];

export function frontEndOf(tool: string): FrontEnd {
  const found = FRONT_ENDS.get(tool);
  if (found) return found;
  const close = nearest(tool, TOOL_NAMES);
  throw usageError(
    `sortie does not stand in for ${JSON.stringify(tool)}.`,
    close ? `Did you mean ${close}?` : `The tools are: ${TOOL_NAMES.join(', ')}.`,
  );
}
