import { rmSync } from 'node:fs';
import { killKeeper } from './keeper.ts';
import { KUEUE, kubeCluster, kubectl, rootPathOf, unique } from './kube-admin.ts';
import { test as base, until, type World } from './world.ts';

/** A test's own corner of the Kubernetes cluster. All that it makes there has one label, and goes with the test. */
export class KubeSite {
  readonly labels = { site: unique('site') };
  private readonly world: World;
  private readonly settings: Record<string, unknown>;
  private readonly kinds = new Set(['jobs', 'pvc']);

  constructor(world, settings = {}) {
    this.world = world;
    this.settings = kubeCluster(settings);
    this.configure({});
  }

  get rootPath() {
    return rootPathOf(this.settings);
  }

  /** Adds to the table of the cluster `kube`. */
  configure(settings) {
    Object.assign(this.settings, settings);
    this.world.use('kube', { ...this.settings, labels: { ...(this.settings.labels as object), ...this.labels } });
  }

  /** Runs kubectl in the site's namespace, as the administrator. */
  admin(args, input?) {
    return kubectl(['-n', this.settings.namespace ?? 'research', ...args], input);
  }

  /** Makes an object with a name of its own, and gives that. */
  async create(apiVersion, kind, members, name = unique(kind.toLowerCase())) {
    this.kinds.add(kind);
    const object = { apiVersion, kind, ...members, metadata: { name, labels: this.labels } };
    await this.admin(['create', '-f', '-'], JSON.stringify(object));
    return name;
  }

  /** Moves to a new namespace, in which the user has `edit` and may read Workloads. */
  async ownNamespace() {
    const namespace = await this.create('v1', 'Namespace', {});
    this.configure({ namespace });
    for (const role of ['edit', 'kueue-batch-user-role'])
      await this.admin(['create', 'rolebinding', role, '--clusterrole', role, '--user', 'ada']);
    await this.admin(['wait', '--for', 'create', 'serviceaccount/default']);
    return namespace;
  }

  /** Has the API server apply a JSON patch, in CEL, to each new object in the namespace that meets `condition`. */
  async mutate({ group, resource, condition = 'true', patch }) {
    const api = 'admissionregistration.k8s.io/v1beta1';
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': this.settings.namespace } },
      resourceRules: [{ apiGroups: [group], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] }],
    };
    const spec = {
      matchConstraints,
      matchConditions: [{ name: 'condition', expression: condition }],
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression: patch } }],
      reinvocationPolicy: 'Never',
    };
    const policyName = await this.create(api, 'MutatingAdmissionPolicy', { spec });
    await this.create(api, 'MutatingAdmissionPolicyBinding', { spec: { policyName } });
  }

  /** The Workload that Kueue has made for a job. */
  async workloadOf(id) {
    const [{ metadata }] = await this.objects(id, 'jobs');
    const selector = `kueue.x-k8s.io/job-uid=${metadata.uid}`;
    return JSON.parse(await this.admin(['get', 'workloads', '-l', selector, '-o', 'json'])).items[0];
  }

  /** Makes a LocalQueue with quota for one GPU, in which a higher priority preempts a lower one. */
  async queueForOneGpu() {
    const quotas = { cpu: 8, memory: '8Gi', 'nvidia.com/gpu': 1 };
    const resources = Object.entries(quotas).map(([name, nominalQuota]) => ({ name, nominalQuota }));
    const resourceGroups = [{ coveredResources: Object.keys(quotas), flavors: [{ name: 'v100', resources }] }];
    const spec = { namespaceSelector: {}, preemption: { withinClusterQueue: 'LowerPriority' }, resourceGroups };
    return this.queue({ clusterQueue: await this.create(KUEUE, 'ClusterQueue', { spec }) });
  }

  /** Makes a LocalQueue that admits nothing until `open`. */
  async stoppedQueue() {
    const name = await this.queue({ clusterQueue: 'cpu', stopPolicy: 'Hold' });
    const set = (stopPolicy) =>
      this.admin(['patch', 'localqueue', name, '--type=merge', '-p', JSON.stringify({ spec: { stopPolicy } })]);
    return { name, open: () => set('None'), drain: () => set('HoldAndDrain') };
  }

  /** The objects of these kinds that belong to a job. */
  async objects(id, kinds = 'jobs,pods,secrets,pvc') {
    return JSON.parse(await this.admin(['get', kinds, '-l', `sortie/id=${id}`, '-o', 'json'])).items;
  }

  /** Waits until nothing of a job is left. */
  cleared(id) {
    return until(`the objects of ${id} to go`, async () => (await this.objects(id)).length === 0);
  }

  /** Waits, without sortie, until a job's pod has ended. */
  podEnds(id) {
    return until(`the pod of ${id} to end`, async () =>
      (await this.objects(id, 'pods')).some(({ status }) => /Succeeded|Failed/.test(status.phase)),
    );
  }

  /** Lets a job pass `POD_GATE`. */
  openGate(id) {
    return until(`a pod of ${id} to run`, async () => {
      const pod = (await this.objects(id, 'pods')).find(({ status }) => status.phase === 'Running');
      // The job may end, and take the exec with it, as soon as the file is there.
      return (
        pod &&
        this.admin(['exec', pod.metadata.name, '--', 'touch', '/dev/shm/gate']).then(
          () => true,
          (error) => error.code === 137,
        )
      );
    });
  }

  async dispose() {
    await this.admin(['delete', [...this.kinds].join(), '-l', `site=${this.labels.site}`, '--wait=false']);
    // Only sortie takes its finalizer off a pod that has a volume of its own.
    if (this.settings.workspace_class) {
      const patch = JSON.stringify({ metadata: { '$deleteFromPrimitiveList/finalizers': ['sortie/volume'] } });
      for (const pod of (await this.admin(['get', 'pods', '-l', `site=${this.labels.site}`, '-o', 'name'])).match(
        /\S+/g,
      ) ?? [])
        await this.admin(['patch', pod, '-p', patch]).catch((error) => {
          if (!/NotFound/.test(error.stderr)) throw error;
        });
    }
    if (!this.rootPath) return;
    // A pod that is told to go still writes its exit record.
    await this.admin(['wait', '--for', 'delete', 'pods', '-l', `site=${this.labels.site}`, '--timeout=90s']);
    rmSync(this.rootPath, { recursive: true, force: true });
  }

  private queue(spec) {
    return this.create(KUEUE, 'LocalQueue', { spec });
  }
}

/** Shell text that waits for `openGate`. */
export const POD_GATE = 'until [ -e /dev/shm/gate ]; do sleep 0.3; done';

/** Submits a job that has no workspace, and ends its background process, as closing a laptop would. */
export async function submitAndGo(world, args) {
  const id = await world.submit(args);
  await killKeeper(world, id);
  return id;
}

/** The ways to keep a job's files, by the words for a test's title. */
export const STORES = Object.entries({
  'on a volume of its own': {},
  'with a workspace': { workspace: 'workspace' },
  'without a workspace': { workspace: 'none' },
});

/** `const kube = kubeWith({ ... })` makes Kubernetes the world's default cluster. */
export const test = base.extend<{ kubeWith: (settings?: object) => KubeSite }>({
  kubeWith: async ({ world }, use) => {
    const sites: KubeSite[] = [];
    await use((settings) => {
      sites.push(new KubeSite(world, settings));
      return sites.at(-1);
    });
    for (const site of sites) await site.dispose();
  },
});
