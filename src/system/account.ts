import { userInfo } from 'node:os';

/** Gives `undefined` under a uid that has no account, as in an OpenShift pod. */
export function accountName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}
