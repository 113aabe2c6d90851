import { bytesFromText } from '../../job/bytes.ts';
import { usageError } from '../../job/errors.ts';
import type { Secrets } from '../../job/spec.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import type { Namespace } from './namespace.ts';
import { ID_LABEL, MANAGED_BY, type Metadata } from './objects.ts';

/** Afterwards the Secret has just these keys. It is replaced, not applied: `apply` repeats the data in an annotation. */
export async function storeSecret(
  namespace: Namespace,
  name: string,
  secrets: Secrets,
  mayTakeOver: boolean,
  signal?: AbortSignal,
): Promise<void> {
  const { api } = namespace;
  const data = Object.fromEntries(
    Object.entries(secrets).map(([key, value]) => [key, bytesFromText(value).toString('base64')]),
  );
  const body = { apiVersion: 'v1', kind: 'Secret', metadata: { name, labels: MANAGED_BY }, data };
  const created = await api.call(namespace.path('secrets'), { method: 'POST', body, signal }).catch(tolerate(409));
  if (created) return;
  const { metadata, type } = await api.call<{ metadata: Metadata; type: string }>(namespace.path('secrets', name), {
    signal,
  });
  if (metadata.labels?.[ID_LABEL] || type !== 'Opaque') {
    const use = type === 'Opaque' ? "holds a job's files" : `is of the type ${type}`;
    throw usageError(`${namespace.cluster} has a Secret ${name} that ${use}.`, 'Choose another name.');
  }
  const isForeign = Object.entries(MANAGED_BY).some(([label, value]) => metadata.labels?.[label] !== value);
  if (isForeign && !mayTakeOver) {
    throw usageError(
      `${namespace.cluster} has a Secret ${name} that \`secret sync\` did not make.`,
      'Choose another name, or replace that one with --force.',
    );
  }
  const { 'kubectl.kubernetes.io/last-applied-configuration': _oldData, ...annotations } = metadata.annotations ?? {};
  const replacement = {
    ...body,
    // With no version to match, writers that come at once all succeed.
    metadata: { ...metadata, resourceVersion: undefined, annotations, labels: { ...metadata.labels, ...MANAGED_BY } },
  };
  await api.call(namespace.path('secrets', name), { method: 'PUT', body: replacement, signal });
}

/** One that the user may not read is taken to exist. */
export async function missingSecrets(namespace: Namespace, names: string[], signal?: AbortSignal): Promise<string[]> {
  const isMissing = (name: string): Promise<boolean> =>
    namespace.api.call(namespace.path('secrets', name), { signal }).then(
      () => false,
      (error) => hasStatus(error, 404) || Boolean(tolerate(403)(error)),
    );
  const missing = await Promise.all(names.map(isMissing));
  return names.filter((_, index) => missing[index]);
}
