import type { KubernetesCluster } from '../../model/kubernetes-cluster.ts';
import { formatBytes } from '../../text/format.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import type { Finding } from '../backend.ts';
import { complaintOfVersion } from './job-fields.ts';
import type { Namespace } from './namespace.ts';
import type { Metadata } from './objects.ts';
import { lackingRights, type Right } from './rights.ts';
import { plainTemplate, sidecarRefusal } from './sidecars.ts';
import { readSecurity } from './site.ts';

const NEEDED_RIGHTS: Right[] = [
  ['create', 'batch', 'jobs'],
  ['get', 'batch', 'jobs'],
  ['list', 'batch', 'jobs'],
  ['patch', 'batch', 'jobs'],
  ['delete', 'batch', 'jobs'],
  ['create', '', 'secrets'],
  ['delete', '', 'secrets'],
  ['list', '', 'pods'],
  ['get', '', 'pods', 'log'],
  // Exec over a WebSocket is a GET, and newer servers ask for `create` as well.
  ['get', '', 'pods', 'exec'],
  ['create', '', 'pods', 'exec'],
];

/** By the feature that needs them. Other jobs run without. */
const FURTHER_RIGHTS: Record<string, Right[]> = {
  '--nodes': [['create', '', 'services']],
  forward: [
    ['get', '', 'pods', 'portforward'],
    ['create', '', 'pods', 'portforward'],
  ],
  'secret sync': [['update', '', 'secrets']],
};

export async function siteFindings(
  cluster: KubernetesCluster,
  namespace: Namespace,
  signal?: AbortSignal,
): Promise<Finding[]> {
  const [{ gitVersion }, { restricted }, rights, queues, workspace, sidecars] = await Promise.all([
    namespace.api.call<{ gitVersion: string }>('/version', { signal }),
    readSecurity(cluster, namespace, signal),
    rightsFinding(namespace, signal),
    queueFinding(cluster, namespace, signal),
    workspaceFinding(cluster, namespace, signal),
    sidecarFindings(cluster, namespace, signal),
  ]);
  const message = `${gitVersion}, namespace ${namespace.name}${restricted ? ', restricted pods' : ''}`;
  const complaint = complaintOfVersion(gitVersion);
  return [
    { subject: 'kubernetes', ...(complaint ? { level: 'error', ...complaint } : { level: 'ok', message }) },
    rights,
    queues,
    workspace,
    ...sidecars,
  ];
}

export async function sidecarFindings(
  cluster: KubernetesCluster,
  namespace: Namespace,
  signal: AbortSignal | undefined,
): Promise<Finding[]> {
  const refusal = await sidecarRefusal(cluster, namespace, plainTemplate(cluster), signal);
  return refusal ? [{ subject: 'sidecars', level: 'error', message: refusal.message, hint: refusal.hint }] : [];
}

async function rightsFinding(namespace: Namespace, signal: AbortSignal | undefined): Promise<Finding> {
  const hint = `Ask for the role "edit" in ${namespace.name}, or set another namespace.`;
  const complaintOf = async ([feature, rights]: [string, Right[]]): Promise<string[]> => {
    const lacking = await lackingRights(namespace, rights, signal);
    return lacking ? [`You may not ${lacking}, which ${feature} needs.`] : [];
  };
  const [lacking, ...complaints] = await Promise.all([
    lackingRights(namespace, NEEDED_RIGHTS, signal),
    ...Object.entries(FURTHER_RIGHTS).map(complaintOf),
  ]);
  if (lacking) return { subject: 'rights', level: 'error', message: `You may not ${lacking}.`, hint };
  const message = complaints.flat().join(' ');
  if (message) return { subject: 'rights', level: 'warning', message, hint };
  return { subject: 'rights', level: 'ok', message: 'all that jobs need' };
}

async function queueFinding(
  { queues }: KubernetesCluster,
  namespace: Namespace,
  signal: AbortSignal | undefined,
): Promise<Finding> {
  const finding = (level: Finding['level'], message: string, hint?: string): Finding => ({
    subject: 'queues',
    level,
    message,
    hint,
  });
  const wanted = Object.values(queues);
  const path = await namespace.kueuePath('localqueues', signal);
  if (!path)
    return wanted.length ? finding('error', 'There is no Kueue here.', 'Leave out queues.') : finding('ok', 'no Kueue');
  const listed = await namespace.api.list<{ metadata: Metadata }>(path, {}, signal).catch(tolerate(403));
  if (!listed)
    return finding('warning', 'You may not read LocalQueues, so a wrong name shows only as a job that never starts.');
  const names = listed.items.map(({ metadata }) => metadata.name);
  const missing = wanted.filter((queue) => !names.includes(queue));
  if (missing.length)
    return finding('error', `There is no ${missing.join(', ')}.`, `The queues are: ${names.join(', ')}.`);
  return finding('ok', names.join(', ') || 'none');
}

export async function workspaceFinding(
  { workspace, autoWorkspace, lacksStorage }: KubernetesCluster,
  namespace: Namespace,
  signal: AbortSignal | undefined,
): Promise<Finding> {
  const finding = (level: Finding['level'], message: string, hint?: string): Finding => ({
    subject: 'workspace',
    level,
    message,
    hint,
  });
  if (autoWorkspace?.bytes)
    return finding(
      'ok',
      `a volume of ${formatBytes(autoWorkspace.bytes)} for each job, of the class ${autoWorkspace.storageClass}`,
    );
  if (!workspace)
    return finding(
      'warning',
      `There is none${lacksStorage ? `, as ${lacksStorage}` : ''}. A job's log and files last only as long as its pod.`,
      'Set workspace to a volume claim.',
    );
  type Claim = { spec: { accessModes: string[] }; status: { phase: string } };
  try {
    const { spec, status } = await namespace.api.call<Claim>(namespace.path('persistentvolumeclaims', workspace), {
      signal,
    });
    if (spec.accessModes.includes('ReadWriteMany')) return finding('ok', `${workspace}, ${status.phase.toLowerCase()}`);
    return finding(
      'warning',
      `${workspace} is ${spec.accessModes.join(', ')}, so jobs on different nodes wait for each other.`,
      'Use a ReadWriteMany claim.',
    );
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    return finding(error.status === 404 ? 'error' : 'warning', error.message);
  }
}
