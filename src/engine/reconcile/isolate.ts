import { isKind, messageOf } from '../../errors.ts';

export interface Failure<T> {
  items: T[];
  error: unknown;
}

/** Does `work` for all items at once. If it fails, halves are tried, so that one bad item does not fail the others. */
export async function isolatingFailures<T>(items: T[], work: (some: T[]) => Promise<void>): Promise<Failure<T>[]> {
  const attempt = async (some: T[]): Promise<Failure<T> | undefined> => {
    try {
      await work(some);
      return undefined;
    } catch (error) {
      if (isKind(error, 'interrupted')) throw error;
      return { items: some, error };
    }
  };
  const narrow = async (failure: Failure<T> | undefined): Promise<Failure<T>[]> => {
    if (!failure) return [];
    const { items: all, error } = failure;
    if (all.length === 1 || isKind(error, 'unreachable', 'login')) return [failure];
    const first = await attempt(all.slice(0, all.length >> 1));
    const second = await attempt(all.slice(all.length >> 1));
    // The same words from both are about the cluster, which should not be asked again for each item.
    if (first && second && messageOf(first.error) === messageOf(second.error)) return [failure];
    return [...(await narrow(first)), ...(await narrow(second))];
  };
  return items.length ? narrow(await attempt(items)) : [];
}
