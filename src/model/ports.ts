import { usageError } from '../errors.ts';

/** A port of this machine, and the port in the job that it leads to. A `local` of 0 means any free one. */
export interface PortPair {
  local: number;
  remote: number;
}

/** Reads `LOCAL:REMOTE`, or one number for both. */
export function parsePorts(text: string): PortPair {
  const [, first, second = first] = /^\s*(\d{1,5})(?::(\d{1,5}))?\s*$/.exec(text) ?? [];
  const [local, remote] = [Number(first), Number(second)];
  if (local <= 65_535 && remote > 0 && remote <= 65_535) return { local, remote };
  throw usageError(`${JSON.stringify(text)} is not a port.`, 'Write 8888, or LOCAL:REMOTE as in 9000:8888.');
}
