import { usageError } from '../../errors.ts';
import { literalTemplate } from '../../text/shell-words.ts';
import type { Settings } from './settings.ts';

type Table = Record<string, unknown>;

export const CLUSTER = 'csub';

/** What csub takes for granted of its site. A cluster that the user has configured has its own. */
export const SITE_HABITS: Table = {
  route: 'cli',
  // Its jobs keep their files on the scratch claim.
  workspace: 'none',
  pull_policy: 'always',
  preemptible_pools: ['h100', 'h200'],
  multi_node: {
    annotations: { 'k8s.v1.cni.cncf.io/networks': 'kube-system/roce' },
    resources: { 'rdma/rdma': '1' },
  },
};

/** The cluster keys that lead to the project. */
export function projectKeys(settings: Settings): Table & { project: string; namespace: string } {
  const namespace = settings.optional('K8S_NAMESPACE');
  const project = settings.optional('RUNAI_PROJECT') ?? namespace?.replace(/^runai-/, '');
  if (!project) throw usageError(`${settings.file} names no project.`, 'Add RUNAI_PROJECT or K8S_NAMESPACE.');
  return { type: 'runai', project, namespace: namespace ?? `runai-${project}`, use_api: true };
}

/** The job keys that every csub job has. The image's entrypoint makes the account and its folders from `env`. */
export function podKeys(settings: Settings, secret: string, secretKeys: string[]): Table {
  const user = settings.required('LDAP_USERNAME');
  const [uid, gid] = [numericId(settings, 'LDAP_UID', '--uid'), numericId(settings, 'LDAP_GID', '--gid')];
  const mount = settings.optional('SCRATCH_MOUNT_PATH') ?? '/mloscratch';
  const homes = settings.optional('SCRATCH_HOME_ROOT') ?? `${mount}/homes`;
  const home = settings.optional('SCRATCH_HOME') ?? `${homes}/${user}`;
  const workingDir = settings.optional('WORKING_DIR') ?? `${homes}/${user}`;
  return {
    image: settings.required('RUNAI_IMAGE', '--image'),
    entrypoint: true,
    privilege_escalation: true,
    uid,
    gid,
    shm: false,
    limit_memory: false,
    workdir: literalTemplate(workingDir),
    volumes: { [mount]: settings.required('SCRATCH_PVC', '--pvc') },
    env: {
      HOME: `/home/${user}`,
      NB_USER: user,
      NB_UID: String(uid),
      NB_GROUP: settings.required('LDAP_GROUPNAME'),
      NB_GID: String(gid),
      WORKING_DIR: workingDir,
      SCRATCH_HOME: home,
      SCRATCH_HOME_ROOT: homes,
      EPFML_LDAP: user,
      HF_HOME: settings.optional('HF_HOME') ?? `${mount}/hf_cache`,
      UV_PYTHON_VERSION: settings.optional('UV_PYTHON_VERSION') ?? '3.11',
      TZ: settings.optional('TZ') ?? 'Europe/Zurich',
      GIT_CONFIG_GLOBAL: `${home}/.gitconfig`,
      UV_CACHE_DIR: `${home}/.cache/uv`,
      UV_PYTHON_INSTALL_DIR: `${home}/.uv`,
    },
    secret_env: Object.fromEntries(secretKeys.map((key) => [key, secret])),
  };
}

function numericId(settings: Settings, key: string, flag: string): number {
  const written = settings.required(key, flag);
  if (/^\d+$/.test(written)) return Number(written);
  throw usageError(`${key} (or ${flag}) is ${JSON.stringify(written)}, and not a number.`, 'Give the numeric id.');
}
