import { usageError } from '../../errors.ts';
import type { Secrets } from '../../model/spec.ts';
import { bytesFromText } from '../../text/bytes.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import type { SecretStore } from '../backend.ts';
import type { Namespace, Scope } from './namespace.ts';
import { ID_LABEL, MANAGED_BY, type Metadata } from './objects.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

interface KubeSecret {
  metadata: Metadata;
  type: string;
  data?: Record<string, string>;
}

export function secretStoreAt(scope: Scope): SecretStore {
  return {
    /** Afterwards the Secret has just these keys. It is replaced, not applied: `apply` repeats the data in an annotation. */
    async storeSecret(name, secrets, signal, mayTakeOver) {
      const { namespace } = scope;
      const body = bodyOf(name, secrets);
      const { metadata } = (await createOrRead(namespace, body, signal)) ?? {};
      if (!metadata) return;
      const isForeign = Object.entries(MANAGED_BY).some(([label, value]) => metadata.labels?.[label] !== value);
      if (isForeign && !mayTakeOver) {
        throw usageError(
          `${namespace.cluster} has a Secret ${name} that \`secret sync\` did not make.`,
          'Choose another name, or replace that one with --force.',
        );
      }
      const { [LAST_APPLIED]: _oldData, ...annotations } = metadata.annotations ?? {};
      const labels = { ...metadata.labels, ...MANAGED_BY };
      // With no version to match, writers that come at once all succeed.
      const replacement = { ...body, metadata: { ...metadata, resourceVersion: undefined, annotations, labels } };
      await namespace.api.call(namespace.path('secrets', name), { method: 'PUT', body: replacement, signal });
    },

    /** No key goes, since a pod that names one cannot start without it. For the same reason, `defaults` are added. */
    async mergeSecret(name, secrets, defaults, signal) {
      const whole = bodyOf(name, { ...defaults, ...secrets });
      const found = await createOrRead(scope.namespace, whole, signal);
      const data = { ...whole.data, ...found?.data, ...bodyOf(name, secrets).data };
      if (found) {
        const changed = Object.entries(data).filter(([key, value]) => found.data?.[key] !== value);
        const body = { metadata: { annotations: { [LAST_APPLIED]: null } }, data: Object.fromEntries(changed) };
        await scope.namespace.patch('secrets', name, body, signal);
      }
      return Object.keys(data).filter((key) => data[key]);
    },

    /** One that the user may not read is taken to exist. */
    async missingSecrets(names, signal) {
      const { namespace } = scope;
      const isMissing = (name: string): Promise<boolean> =>
        namespace.get('secrets', name, signal).then(
          () => false,
          (error) => hasStatus(error, 404) || Boolean(tolerate(403)(error)),
        );
      const missing = await Promise.all(names.map(isMissing));
      return names.filter((_, index) => missing[index]);
    },
  };
}

function bodyOf(name: string, secrets: Secrets) {
  const data = Object.fromEntries(
    Object.entries(secrets).map(([key, value]) => [key, bytesFromText(value).toString('base64')]),
  );
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, labels: MANAGED_BY }, data };
}

/** Gives the Secret that already has the name, if there is one. */
async function createOrRead(
  namespace: Namespace,
  body: ReturnType<typeof bodyOf>,
  signal: AbortSignal | undefined,
): Promise<KubeSecret | undefined> {
  const { name } = body.metadata;
  if (await namespace.create('secrets', body, signal).catch(tolerate(409))) return undefined;
  const found = await namespace.get<KubeSecret>('secrets', name, signal);
  if (!found.metadata.labels?.[ID_LABEL] && found.type === 'Opaque') return found;
  const use = found.type === 'Opaque' ? "holds a job's files" : `is of the type ${found.type}`;
  throw usageError(`${namespace.cluster} has a Secret ${name} that ${use}.`, 'Choose another name.');
}
