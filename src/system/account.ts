import { userInfo } from 'node:os';
import { unlessFailing } from './files.ts';

/** Gives `undefined` under a uid that has no account, as in an OpenShift pod. */
export function accountName(): string | undefined {
  return unlessFailing(() => userInfo().username);
}
