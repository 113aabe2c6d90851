import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { usageError } from '../../errors.ts';
import { parseManifest } from '../../index.ts';
import type { Manifest } from '../../model/load-plan.ts';
import type { WorkloadKind } from '../../model/runai-cluster.ts';
import { readTextFile } from '../../system/text-file.ts';

export const IMAGE = 'gcr.io/run-ai-lab/ubuntu:loop';
export const VOLUME = { path: '/path-new', size: '1Mi', storageClass: 'openebs-lvmpv' };
const NAME = 'JOB_NAME_PLACEHOLDER';
const KINDS = { training: 'TrainingWorkload', interactive: 'InteractiveWorkload', distributed: 'DistributedWorkload' };

/** What the flags ask of each workload. */
export interface Wish {
  type: WorkloadKind;
  project: string;
  gpus: number;
  workers: number;
  hasVolume: boolean;
}

/** The object from the user's `yaml/TYPE.yaml` and `yaml/pvc.yaml`. For a file that is not there, the usual one stands in. */
export async function manifestOf(
  toolDir: string,
  wish: Wish,
): Promise<{ manifest: Manifest; lacks: { gpus: boolean; workers: boolean } }> {
  const [path, volumePath] = [join(toolDir, 'yaml', `${wish.type}.yaml`), join(toolDir, 'yaml', 'pvc.yaml')];
  const isEdited = existsSync(path);
  const template = isEdited ? readYaml(path) : stringify(usualWorkload(wish), { version: '1.1' });
  const volume = wish.hasVolume && (existsSync(volumePath) ? fragmentIn(volumePath) : usualVolume());
  const file = `${isEdited ? path : 'the built-in template'}${volume ? ' with its volume' : ''}`;
  const whole = volume ? withVolume(template, volume) : template;
  const lacks = {
    gpus: isEdited && !whole.includes('NUM_GPUS'),
    workers: isEdited ? !whole.includes('NUM_WORKERS_PLACEHOLDER') : wish.type !== 'distributed',
  };
  // As text, since a placeholder's quotes decide whether it becomes a number. Each value has been checked to be one word.
  const text = whole
    .replaceAll('PROJECT_PLACEHOLDER', wish.project)
    .replaceAll('NUM_WORKERS_PLACEHOLDER', String(wish.workers))
    .replaceAll('NUM_GPUS', String(wish.gpus));
  return { manifest: { file, object: await parseManifest(text, file), nameMark: NAME }, lacks };
}

function readYaml(path: string): string {
  return readTextFile(path, 'manifest', 1024 ** 2);
}

function fragmentIn(path: string): string {
  const fragment = readYaml(path).replace(/^(---|\.\.\.) *$/gm, '');
  if (/^\s*[^#\s]/m.test(fragment)) return fragment;
  throw usageError(`${path} is empty, so --pvc would add nothing.`, 'Remove the file to get the usual volume.');
}

/** The fragment carries on the block before `status`, or the last one if there is no `status`. */
function withVolume(template: string, fragment: string): string {
  const found = template.search(/^status *:/m);
  const at = found < 0 ? template.length : found;
  return `${template.slice(0, at)}\n${fragment}\n${template.slice(at)}`;
}

function usualWorkload({ type, project, gpus, workers }: Wish): object {
  const resources = { gpu: String(gpus), cpu: '0.05', memory: '1Mi' };
  const values = { name: NAME, command: 'sleep infinity', image: IMAGE, imagePullPolicy: 'IfNotPresent', ...resources };
  const distributed = {
    jobType: 'PyTorchJob',
    pyTorchJob: { values: {} },
    runPolicy: { values: { cleanPodPolicy: { value: 'None' } } },
    workers: { value: workers },
  };
  return {
    apiVersion: 'run.ai/v2alpha1',
    kind: KINDS[type],
    metadata: {
      name: NAME,
      namespace: `runai-${project}`,
      labels: { PreviousJob: 'true' },
      annotations: { 'runai-cli-version': '2.11.11' },
    },
    spec: {
      ...Object.fromEntries(Object.entries(values).map(([field, value]) => [field, { value }])),
      ...(type === 'distributed' && distributed),
    },
    status: {},
  };
}

function usualVolume(): string {
  const access = { readWriteOnce: true, readWriteMany: false, readOnlyMany: false, readOnly: false };
  const value = { ...VOLUME, claimName: '', ephemeral: true, existingPvc: false, ...access };
  return `  pvcs: ${JSON.stringify({ items: { 'pvc-new-0': { value } } })}`;
}
