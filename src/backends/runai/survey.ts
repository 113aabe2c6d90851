import { isKind, isSetback, usageError } from '../../errors.ts';
import type { PodCluster } from '../../model/kubernetes-cluster.ts';
import type { RunaiCluster, RunaiSettings } from '../../model/runai-cluster.ts';
import { isTrouble } from '../../transport/runai/command.ts';
import { findProgram } from '../../transport/runai/detect.ts';
import { surveyNamespace } from '../kubernetes/connection.ts';
import type { Site } from '../kubernetes/site.ts';
import { openNamespace, pinnedDefaults, readDemands } from '../kubernetes/survey.ts';
import { lacking } from '../kubernetes/workspace/survey.ts';
import { projectAt } from './project.ts';

/** Settles the route, the installed command's dialect, and whether pods are reached through the Kubernetes API. */
export async function surveyRoute(site: Site<RunaiCluster>, signal?: AbortSignal): Promise<void> {
  const settle = (found: Partial<RunaiSettings>): void => site.settle({ runai: { ...site.settings.runai, ...found } });
  const {
    command,
    usesApi,
    route = findProgram(command, site.surroundings.env) ? 'cli' : undefined,
  } = site.settings.runai;
  if (route !== 'cli') {
    settle({ route: 'api', usesApi: true });
    return surveyNamespace(site, signal).catch((error) => {
      if (route || !isKind(error, 'usage')) throw error;
      throw usageError(
        `${projectAt(site).command.notInstalled().message} Nor can Kubernetes be used in its place: ${error.message}`,
        'Get runai from your Run:ai web page, or set kubeconfig for this cluster.',
      );
    });
  }
  // With no runai at hand, a dry run shows the older generation's command.
  settle({ route, dialect: { generation: 1 }, usesApi: usesApi ?? true });
  settle({ dialect: await projectAt(site).dialect(signal) });
  const pinned = usesApi === false ? undefined : await findApi(site, usesApi === true, signal);
  settle({ usesApi: pinned !== undefined });
  if (pinned) site.settle(pinned);
  else if (site.settings.autoWorkspace)
    site.settle(lacking('it is reached through runai alone, and a volume takes a kubeconfig'));
}

/** A kubeconfig counts only if it leads to the project's namespace. One that the user named has to. */
async function findApi(
  site: Site<RunaiCluster>,
  isRequired: boolean,
  signal: AbortSignal | undefined,
): Promise<Partial<PodCluster> | undefined> {
  const { settings, surroundings } = site;
  try {
    const namespace = openNamespace(settings, surroundings);
    const { bounds } = await readDemands(settings, namespace, signal);
    await namespace.podsOf('none', signal);
    return { ...pinnedDefaults(namespace), bounds };
  } catch (error) {
    if (!isSetback(error)) throw error;
    // An outage of a moment must not turn a job away from its usual way in, so it is told.
    if (!isRequired && error.kind !== 'usage') surroundings.onNote(`${error.message}\nUsing runai alone.`);
    if (!isRequired) return undefined;
    // runai's own word on the login or the project is the more useful.
    const listed = projectAt(site).list(0, signal);
    await listed.catch((cause) => {
      if (isTrouble(cause, 'login', 'project', 'rights')) throw cause;
    });
    throw error;
  }
}
