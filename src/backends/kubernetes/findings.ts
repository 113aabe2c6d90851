import { formatBytes } from '../../text/format.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import type { Finding } from '../backend.ts';
import { complaintOfVersion } from './job-fields.ts';
import type { Namespace, Scope } from './namespace.ts';
import type { Metadata } from './objects.ts';
import { lackingRights, type Right } from './rights.ts';
import { plainTemplate, sidecarRefusal } from './sidecars.ts';
import { readSecurity } from './survey.ts';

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

export function finding(subject: string, level: Finding['level'], message: string, hint?: string): Finding {
  return { subject, level, message, hint };
}

export async function siteFindings(scope: Scope, signal?: AbortSignal): Promise<Finding[]> {
  const { cluster, namespace } = scope;
  const [{ gitVersion }, { restricted }, ...others] = await Promise.all([
    namespace.api.call<{ gitVersion: string }>('/version', { signal }),
    readSecurity(cluster, namespace, signal),
    rightsFinding(namespace, signal),
    cluster.hasOwnScheduler ? [] : queueFinding(scope, signal),
    workspaceFinding(scope, signal),
    sidecarFindings(scope, signal),
  ]);
  const complaint = complaintOfVersion(gitVersion);
  const message =
    complaint?.message ?? `${gitVersion}, namespace ${namespace.name}${restricted ? ', restricted pods' : ''}`;
  return [finding('kubernetes', complaint ? 'error' : 'ok', message, complaint?.hint), ...others.flat()];
}

export async function sidecarFindings(scope: Scope, signal: AbortSignal | undefined): Promise<Finding[]> {
  const refusal = await sidecarRefusal(scope, plainTemplate(scope.cluster), signal);
  return refusal ? [finding('sidecars', 'error', refusal.message, refusal.hint)] : [];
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

async function queueFinding({ cluster, namespace }: Scope, signal: AbortSignal | undefined): Promise<Finding> {
  const found = finding.bind(null, 'queues');
  const wanted = Object.values(cluster.queues);
  const path = await namespace.kueuePath('localqueues', signal);
  if (!path)
    return wanted.length ? found('error', 'There is no Kueue here.', 'Leave out queues.') : found('ok', 'no Kueue');
  const listed = await namespace.api.list<{ metadata: Metadata }>(path, {}, signal).catch(tolerate(403));
  if (!listed)
    return found('warning', 'You may not read LocalQueues, so a wrong name shows only as a job that never starts.');
  const names = listed.items.map(({ metadata }) => metadata.name);
  const missing = wanted.filter((queue) => !names.includes(queue));
  if (missing.length)
    return found('error', `There is no ${missing.join(', ')}.`, `The queues are: ${names.join(', ')}.`);
  return found('ok', names.join(', ') || 'none');
}

export async function workspaceFinding({ cluster, namespace }: Scope, signal?: AbortSignal): Promise<Finding> {
  const { workspace, autoWorkspace, lacksStorage } = cluster;
  const found = finding.bind(null, 'workspace');
  if (autoWorkspace?.bytes)
    return found(
      'ok',
      `a volume of ${formatBytes(autoWorkspace.bytes)} for each job, of the class ${autoWorkspace.storageClass}`,
    );
  if (!workspace)
    return found(
      'warning',
      `There is none${lacksStorage ? `, as ${lacksStorage}` : ''}. A job's log and files last only as long as its pod.`,
      'Set workspace to a volume claim.',
    );
  type Claim = { spec: { accessModes: string[] }; status: { phase: string } };
  try {
    const { spec, status } = await namespace.get<Claim>('persistentvolumeclaims', workspace, signal);
    if (spec.accessModes.includes('ReadWriteMany')) return found('ok', `${workspace}, ${status.phase.toLowerCase()}`);
    return found(
      'warning',
      `${workspace} is ${spec.accessModes.join(', ')}, so jobs on different nodes wait for each other.`,
      'Use a ReadWriteMany claim.',
    );
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    return found(error.status === 404 ? 'error' : 'warning', error.message);
  }
}
