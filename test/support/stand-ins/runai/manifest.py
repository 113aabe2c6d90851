"""Turns an accepted submission into a Job or a PyTorchJob."""
import re

from grammar import Refusal

# The flags of v1 and of release 3.0, by the names that v2 has for them.
RENAMED = {
    'completions': 'runs',
    'cpu': 'cpu-core-request',
    'cpu-limit': 'cpu-core-limit',
    'configmap-volume': 'configmap-map-volume',
    'gpu-memory-portion-request': 'gpu-portion-request',
    'memory': 'cpu-memory-request',
    'memory-limit': 'cpu-memory-limit',
    'gpu-memory': 'gpu-memory-request',
    'environment': 'environment-variable',
}


def kind_of(command, flags):
    if 'pytorch' in command:
        return 'training pytorch'
    return 'workspace' if 'workspace' in command or 'interactive' in flags else 'training standard'


def pairs(words):
    return {key: value for key, _, value in (word.partition('=') for word in words)}


def variables(generation, flags):
    def from_secret(name, secret, key):
        return {'name': name, 'valueFrom': {'secretKeyRef': {'name': secret, 'key': key}}}

    for name, value in pairs(flags.get('environment-variable', [])).items():
        stored = generation == 1 and re.fullmatch('SECRET:(.*),(.*)', value)
        yield from_secret(name, *stored.groups()) if stored else {'name': name, 'value': value}
    for name, value in pairs(flags.get('env-secret', [])).items():
        yield from_secret(name, *value.split(',key='))


def volumes(flags):
    """Yields the mount path, whether it is read-only, and the source."""
    for claim, path, *ro in (word.split(':') for word in flags.get('pvc', [])):
        yield path, bool(ro), {'persistentVolumeClaim': {'claimName': claim}}
    for given in (pairs(word.split(',')) for word in flags.get('existing-pvc', [])):
        yield given['path'], False, {'persistentVolumeClaim': {'claimName': given['claimname']}}
    for given in (pairs(word.split(',')) for word in flags.get('new-pvc', [])):
        spec = {'accessModes': ['ReadWriteOnce'], 'resources': {'requests': {'storage': given['size']}}}
        yield given['path'], 'ro' in given, {'ephemeral': {'volumeClaimTemplate': {'spec': spec}}}
    for given in (pairs(word.split(',')) for word in flags.get('secret-volume', [])):
        yield given['path'], True, {'secret': {'secretName': given['name']}}
    for given in (pairs(word.split(',')) for word in flags.get('configmap-map-volume', [])):
        yield given['path'], True, {'configMap': {'name': given['name']}}
    if 'large-shm' in flags:
        yield '/dev/shm', False, {'emptyDir': {'medium': 'Memory'}}


def toleration(word):
    given = pairs(word.split(','))
    if 'seconds' in given:
        given['tolerationSeconds'] = int(given.pop('seconds'))
    return given


def pod_template(generation, container_name, flags, words, labels):
    gpus = flags.get('gpu') or flags.get('gpu-devices-request') or flags.get('gpu-portion-request') or '0'
    annotations = pairs(flags.get('annotation', []))
    limits = {'cpu': flags.get('cpu-core-limit'), 'memory': flags.get('cpu-memory-limit')}
    limits.update(pairs(flags.get('extended-resource', [])))
    if '.' in gpus:
        annotations['gpu-fraction'] = gpus
    else:
        limits['nvidia.com/gpu'] = gpus
    requests = {'cpu': flags.get('cpu-core-request'), 'memory': flags.get('cpu-memory-request')}
    mounted = list(enumerate(volumes(flags)))
    container = {
        'name': container_name,
        'image': flags['image'],
        # The testbed has no registry to pull from each time.
        'imagePullPolicy': 'Never' if flags.get('image-pull-policy') == 'Never' else 'IfNotPresent',
        'command' if 'command' in flags else 'args': words,
        'env': list(variables(generation, flags)),
        'resources': {
            part: {name: amount for name, amount in amounts.items() if amount}
            for part, amounts in (('requests', requests), ('limits', limits))
        },
        'volumeMounts': [{'name': f'v{at}', 'mountPath': path, 'readOnly': ro} for at, (path, ro, _) in mounted],
    }
    ids = {'runAsUser': flags.get('run-as-uid'), 'runAsGroup': flags.get('run-as-gid')}
    spec = {
        'schedulerName': 'runai-scheduler',
        'restartPolicy': 'Never',
        'hostIPC': 'host-ipc' in flags,
        'securityContext': {name: int(value) for name, value in ids.items() if value},
        'tolerations': [toleration(word) for word in flags.get('toleration', [])],
        'containers': [container],
        'volumes': [{'name': f'v{at}', **source} for at, (_, _, source) in mounted],
    }
    # In this pool each pod waits for a test to let it in. Any other pool is the testbed's node.
    if 'full' in flags.get('node-pools', []):
        spec['schedulingGates'] = [{'name': 'testbed.local/full'}]
    return {'metadata': {'labels': labels, 'annotations': annotations}, 'spec': spec}


def manifest_of(generation, kind, name, given, words, own_labels):
    flags = {RENAMED.get(flag, flag): value for flag, value in given.items()}
    if not re.fullmatch('[a-z]([-a-z0-9]{0,47}[a-z0-9])?', name) or 'image' not in flags:
        raise Refusal('a workload needs a valid name and an image')
    if generation == 1 and ('backoff-limit' if kind == 'workspace' else 'preemptible') in flags:
        raise Refusal('that flag is not for this type of job')
    labels = {**pairs(flags.get('label', [])), **own_labels, 'release': name}
    metadata = {'name': name, 'labels': labels, 'annotations': {'kind': kind}}
    template = pod_template(generation, 'pytorch' if kind == 'training pytorch' else name, flags, words, labels)
    if kind == 'training pytorch':
        counts = {'Master': 1, 'Worker': int(flags['workers'])}
        retries = int(flags.get('backoff-limit', 6))
        # v1 has no flag for the policy. This is the one under which the operator retries at all.
        policy = flags.get('restart-policy', 'OnFailure' if retries else 'Never')
        specs = {role: {'replicas': n, 'restartPolicy': policy, 'template': template} for role, n in counts.items()}
        spec = {'runPolicy': {'cleanPodPolicy': 'Running', 'backoffLimit': retries}, 'pytorchReplicaSpecs': specs}
        return {'apiVersion': 'kubeflow.org/v1', 'kind': 'PyTorchJob', 'metadata': metadata, 'spec': spec}
    # An eviction stands for a preemption, after which the workload waits again. Any other failure is retried.
    rules = [{'action': 'Ignore', 'onPodConditions': [{'type': 'DisruptionTarget', 'status': 'True'}]}]
    spec = {'backoffLimit': int(flags.get('backoff-limit', 6)), 'podFailurePolicy': {'rules': rules}, 'template': template}
    # Its pods get no index, as Run:ai documents none.
    spec.update(completions=int(flags.get('runs', 1)), parallelism=int(flags.get('parallelism', 1)))
    return {'apiVersion': 'batch/v1', 'kind': 'Job', 'metadata': metadata, 'spec': spec}
