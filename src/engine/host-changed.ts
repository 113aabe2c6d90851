import { usageError } from '../errors.ts';

/** A host with no table is not of the type that a request was settled for. Nothing has been sent. */
export class HostTypeChanged extends Error {
  constructor(readonly host: string) {
    super(`${host} is another type of cluster than it was taken for.`);
  }
}

/** Starts the work again, once for each such host, so that it settles its request for the right type. */
export async function retryingForHostTypes<T>(work: () => Promise<T>): Promise<T> {
  for (const hosts = new Set<string>(); ; ) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof HostTypeChanged)) throw error;
      // A rerun goes by its record, so it would never change.
      if (hosts.has(error.host)) throw usageError(error.message, `Submit it afresh: sortie run --on ${error.host}`);
      hosts.add(error.host);
    }
  }
}
