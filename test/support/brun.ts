import { BUSYBOX } from './kube-admin.ts';
import { testbedEnv } from './testbed.ts';
import { until } from './world.ts';

const LAPTOP = { KUBECONFIG: testbedEnv.KUBECONFIG, IMAGE: BUSYBOX };

export const startTool = (world, args, env = {}) => world.start(['compat', ...args], { env: { ...LAPTOP, ...env } });
export const tool = (world, args, env?) => startTool(world, args, env).done;

/** A namespace in which sortie can make volumes, and one in which it cannot. */
export const NAMESPACES = [
  ['with a workspace', 'research'],
  ['without a workspace', 'diskless'],
];

/** Writes 5 MB, a small file and a line of log. */
export const WRITES = 'head -c 5000000 /dev/urandom >large; sha256sum large >sum; echo done';

/** The configuration that sends brun's jobs to a site's namespace, and has them go with the test. */
export function brunConfig(kube, namespace, more = {}) {
  return { clusters: { brun: { type: 'kubernetes', namespace, labels: kube.labels, ...more } } };
}

export async function idOfJob(kube, name) {
  return kube.admin(['get', 'job', name, '-o', 'jsonpath={.metadata.labels.sortie/id}']);
}

/** Lets a job pass `POD_GATE`, and waits without sortie until its command has ended. */
export async function runToItsEnd(kube, id, namespace) {
  await kube.openGate(id);
  if (namespace !== 'diskless') return kube.podEnds(id);
  await until('the pod to hold its results', async () =>
    / held$/m.test(await kube.admin(['logs', '-l', `sortie/id=${id}`])),
  );
}
