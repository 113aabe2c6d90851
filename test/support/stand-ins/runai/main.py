"""A stand-in for both generations of `runai`: main.py FOLDER WORD...

FOLDER holds settings.json, and gets a line in calls.jsonl for each call. Run:ai documents neither its messages nor the
form of its output, so those here are made up.
"""
import json
import sys

from grammar import Refusal, become_release_3, help_of, parse

TROUBLES = {
    'logged out': 'the token has expired. Please run "runai login"',
    'no rights': '403 Forbidden: the user has no role in this scope',
    'outage': 'dial tcp: connection refused',
}
NOTICE = '[WARN] A newer version of this command is available.'


def print_list(generation, workloads):
    print(NOTICE)
    if generation == 2:
        items = [{'name': each['name'], 'phase': each['phases'][1], 'phaseMessage': each['phases'][2]} for each in workloads]
        return print(json.dumps({'workloads': items}, indent=2))
    print('NAME  STATUS  AGE  NODE  IMAGE  TYPE  PROJECT  USER  GPUs Allocated (Requested)')
    for each in workloads:
        print(f"{each['name']}  {each['phases'][0]}  1m        image  Train  ada  ada  0 (0)")


def act_on(cluster, workload, command, flags, words):
    if 'describe' in command:
        return print(json.dumps({'name': workload['name'], 'instances': [{'name': pod} for pod in workload['pods']]}))
    if 'delete' in command:
        return cluster.delete(workload)
    if not workload['pods']:
        raise Refusal(f"no pod of {workload['name']} was found")
    pod = workload['pods'][-1]
    passed = [f'--{name}={str(value).lower() if value is True else value}' for name, value in flags.items()]
    if 'logs' in command:
        print(NOTICE, flush=True)
        cluster.become_kubectl('logs', pod, *passed)
    if 'exec' in command:
        cluster.become_kubectl('exec', pod, *passed, '--', *words)
    cluster.become_kubectl('port-forward', pod, *flags['port'])


def is_first_time(mark):
    try:
        open(mark, 'x').close()
    except FileExistsError:
        return False
    return True


def main(folder, settings, argv):
    generation, trouble = settings['generation'], settings.get('trouble')
    if settings.get('release') == 3:
        become_release_3()
    if argv == ['--help']:
        return print(help_of(generation))
    command, flags, name, words = parse(generation, argv)
    if 'help' in flags:
        return print(help_of(generation, command))
    if trouble in TROUBLES:
        raise Refusal(TROUBLES[trouble])
    # It has no default project, so a call that names none fails.
    project = flags.pop('project', None)
    if project != 'ada':
        raise Refusal(f'project {project} not found')
    if trouble == 'strange output':
        return print('Workloads have moved to a new view.')

    from cluster import Cluster
    from manifest import kind_of, manifest_of

    cluster = Cluster(settings)
    if 'submit' in command:
        manifest = manifest_of(generation, kind_of(command, flags), name, flags, words, cluster.labels)
        if trouble == 'odd refusal':
            raise Refusal('the request could not be handled')
        if trouble == 'lost request' and not is_first_time(f'{folder}/lost'):
            trouble = None
        if trouble != 'lost request':
            cluster.create(manifest)
        if trouble in ('lost request', 'lost reply'):
            raise Refusal('unexpected EOF')
        return print(f"The job '{name}' has been submitted successfully")
    workloads = cluster.workloads()
    if 'list' in command:
        return print_list(generation, workloads)
    for workload in workloads:
        # v2 finds a workload only in its own group of commands.
        if workload['name'] == name and (generation == 1 or command.startswith(('workload', workload['kind']))):
            return act_on(cluster, workload, command, flags, words)
    raise Refusal(f'workload {name} not found')


if __name__ == '__main__':
    folder, *argv = sys.argv[1:]
    with open(f'{folder}/calls.jsonl', 'ab', buffering=0) as calls:
        calls.write(f'{json.dumps(argv)}\n'.encode())
    try:
        with open(f'{folder}/settings.json') as file:
            main(folder, json.load(file), argv)
    except Refusal as refusal:
        sys.exit(f'Error: {refusal}')
