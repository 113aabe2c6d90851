import { tolerate } from '../../../transport/kube/api.ts';
import { skipSecretName } from '../bundle.ts';
import type { Namespace } from '../namespace.ts';
import { idOf, type KubeJob } from '../objects.ts';
import { ownedSecret } from '../secrets.ts';

/** Sets these files of the Secret that a sweep's pods read as they start, and keeps its others. */
export async function tellLaterPods(
  namespace: Namespace,
  job: KubeJob,
  files: Record<string, string>,
  signal?: AbortSignal,
): Promise<void> {
  const name = skipSecretName(idOf(job));
  const body = ownedSecret(job, name, files);
  const created = await namespace.create('secrets', body, signal).catch(tolerate(409));
  if (!created) await namespace.patch('secrets', name, body, signal);
}
