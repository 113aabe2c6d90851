import type { Namespace } from './namespace.ts';

export type Right = [verb: string, group: string, resource: string, subresource?: string];

/** Those of these rights that the user does not have, in words. */
export async function lackingRights({ api, name }: Namespace, rights: Right[], signal?: AbortSignal): Promise<string> {
  const lacking = await Promise.all(
    rights.map(async ([verb, group, resource, subresource]) => {
      const body = { spec: { resourceAttributes: { namespace: name, verb, group, resource, subresource } } };
      const review = await api.call<{ status: { allowed: boolean } }>(
        '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
        { method: 'POST', body, signal },
      );
      return review.status.allowed ? [] : [`${verb} ${resource}${subresource ? `/${subresource}` : ''}`];
    }),
  );
  return lacking.flat().join(', ');
}
