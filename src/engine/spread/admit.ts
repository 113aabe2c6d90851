import type { JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { Frozen } from '../admit/freeze.ts';
import type { Lanes } from '../admit/lanes.ts';
import type { Bind } from '../admit/run.ts';
import type { Context } from '../context.ts';

export async function admitSpread(
  _context: Context,
  _drafted: Submission,
  _lanes: Lanes,
  _frozen: Frozen[],
  _bind: Bind,
): Promise<JobRecord> {
  throw new Error('UNBUILT');
}
