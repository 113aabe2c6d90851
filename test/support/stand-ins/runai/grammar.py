"""The subcommands, flags and value forms that Run:ai documents. All else is refused.

In a table, `NAME` is a switch, `NAME=` takes one value and `NAME*` may be repeated. `X|NAME` has a short form.
Flags that the stand-in could not act on are left out, and so refused as well.
"""
import re


class Refusal(Exception):
    pass


SUBMIT = '''allow-privilege-escalation backoff-limit= existing-pvc* extended-resource* host-ipc i|image=
    image-pull-policy= large-shm new-pvc* port* run-as-gid= run-as-uid= toleration* '''
SUBMIT_1 = SUBMIT + '''a|annotation* l|label* command cpu= e|environment* g|gpu= gpu-memory= memory= memory-limit=
    configmap-volume* cpu-limit= name= node-pools= pvc* s|service-type= '''
SUBMIT_2 = SUBMIT + '''annotation* label* c|command cpu-core-request= cpu-memory-limit= cpu-memory-request=
    g|gpu-devices-request= gpu-memory-request= gpu-portion-request= node-pools* priority= restart-policy=
    configmap-map-volume* cpu-core-limit= secret-volume* '''
TRAINING_2 = SUBMIT_2 + 'e|environment-variable* env-secret* preemptibility= '
LOGS = 'f|follow since-time= t|tail= timestamps'
EXEC = 'i|stdin t|tty'

COMMANDS = {
    1: {
        'submit': SUBMIT_1 + 'interactive preemptible completions= parallelism=',
        'submit-dist pytorch': SUBMIT_1 + 'workers=',
        'list jobs': '',
        'describe job': 'o|output=',
        'logs': LOGS,
        'exec': EXEC,
        'delete job': '',
        'port-forward': 'port*',
    },
    2: {
        # Its documented flags are older than those of training.
        'workspace submit': SUBMIT_2 + 'e|environment* preemptible',
        'training standard submit': TRAINING_2 + 'runs= parallelism=',
        'training pytorch submit': TRAINING_2 + 'workers= master-extended-resource*',
        'workload list': 'json',
        'workload describe': 'o|output=',
        'workload logs': LOGS,
        'workload exec': EXEC,
        **{
            f'{group} {verb}': flags
            for group in ('workspace', 'training standard', 'training pytorch')
            for verb, flags in (('delete', ''), ('port-forward', 'port*'))
        },
    },
}

WHOLE, DECIMAL, SIZE = r'\d+', r'\d+(\.\d+)?', r'\d+(\.\d+)?[MG]i?'
NAME, PATH, PAIR = r'[a-z0-9][-a-z0-9.]*', r'/[^,:=]*', r'[^=]+=.*'
NEW_PVC = rf'(claimname={NAME}|storageclass={NAME}|size={SIZE}|path={PATH}|accessmode-(rwo|rom|rwm)|ro|ephemeral)'
OBJECT_VOLUME = rf'name={NAME},path={PATH}|path={PATH},name={NAME}'
EFFECT = '(NoSchedule|NoExecute|PreferNoSchedule)'
FORMS = {
    **dict.fromkeys(['backoff-limit', 'run-as-uid', 'run-as-gid', 'workers', 'tail'], WHOLE),
    **dict.fromkeys(['completions', 'runs', 'parallelism'], WHOLE),
    **dict.fromkeys(['cpu', 'gpu', 'cpu-core-request', 'cpu-limit', 'cpu-core-limit'], DECIMAL),
    **dict.fromkeys(['memory', 'memory-limit', 'gpu-memory'], SIZE),
    **dict.fromkeys(['cpu-memory-request', 'cpu-memory-limit', 'gpu-memory-request'], SIZE),
    **dict.fromkeys(['annotation', 'label', 'extended-resource', 'environment', 'environment-variable'], PAIR),
    **dict.fromkeys(['name', 'project'], NAME),
    **dict.fromkeys(['gpu-portion-request', 'gpu-memory-portion-request'], r'0\.\d+'),
    **dict.fromkeys(['secret-volume', 'configmap-volume', 'configmap-map-volume'], OBJECT_VOLUME),
    'toleration': rf'operator=(Equal|Exists),key=[^,=]+(,value=[^,=]+)?(,effect={EFFECT})?(,seconds=\d+)?',
    'master-extended-resource': PAIR,
    'image': r'\S+',
    'gpu-devices-request': r'[1-9]\d*',
    'image-pull-policy': 'Always|IfNotPresent|Never',
    'restart-policy': 'Always|OnFailure|Never',
    'preemptibility': '(non-)?preemptible',
    'priority': '(very-|medium-)?(low|high)|medium',
    'service-type': 'nodeport',
    'output': 'json',
    'since-time': r'\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)',
    'pvc': rf'{NAME}:{PATH}(:ro)?',
    'existing-pvc': rf'claimname={NAME},path={PATH}',
    'new-pvc': rf'{NEW_PVC}(,{NEW_PVC})*',
    'env-secret': rf'\w+={NAME},key=[-\w.]+',
}


def become_release_3():
    """Run:ai 3.0 has v2's commands, and another name for a fraction of a GPU."""
    for command, table in COMMANDS[2].items():
        COMMANDS[2][command] = table.replace('gpu-portion-request', 'gpu-memory-portion-request')


def form_of(generation, command, flag):
    if flag == 'node-pools':
        return rf'{NAME}(,{NAME})*' if generation == 1 else NAME
    if flag == 'port' and generation == 2 and command.endswith('submit'):
        return r'service-type=(NodePort|ClusterIP),container=\d+(,external=\d+)?'
    return r'\d+(:\d+)?' if flag == 'port' else FORMS[flag]


def flags_of(generation, command):
    """Gives (short form, name, arity) for each flag."""
    table = COMMANDS[generation][command] + ' p|project= h|help'
    return re.findall(r'(?:(\w)\|)?([\w-]+)([=*]?)', table)


def help_of(generation, command=None):
    if command:
        lines = [f"  {f'-{short},' if short else '   '} --{name}" for short, name, _ in flags_of(generation, command)]
        return '\n'.join([f'Usage:\n  runai {command} [flags]\n\nFlags:', *lines])
    words = sorted({command.split()[0] for command in COMMANDS[generation]})
    own = '--loglevel string' if generation == 1 else '--config-path string'
    return '\n'.join(['Available Commands:', *(f'  {word}' for word in ['login', *words]), '\nFlags:', f'      {own}'])


def parse(generation, words):
    """Gives the subcommand, its flags by their long names, its other words, and those after `--`."""
    command = next((each for each in COMMANDS[generation] if words[: len(each.split())] == each.split()), None)
    if not command:
        raise Refusal(f'unknown command "{" ".join(words[:2])}" for "runai"')
    known = {}
    for short, name, arity in flags_of(generation, command):
        known[f'--{name}'] = known[f'-{short}' if short else f'--{name}'] = name, arity
    flags, names, rest = {}, [], iter(words[len(command.split()) :])
    for word in rest:
        if word == '--':
            break
        if not word.startswith('-'):
            names.append(word)
            continue
        if word not in known:
            raise Refusal(f'unknown flag: {word}')
        name, arity = known[word]
        value = next(rest, '') if arity else True
        if arity and not re.fullmatch(form_of(generation, command, name), value, re.S):
            raise Refusal(f'invalid argument "{value[:80]}" for "{word}" flag')
        if name in flags and arity != '*':
            raise Refusal(f'{word} is given twice')
        flags[name] = [*flags.get(name, []), value] if arity == '*' else value
    names += [flags['name']] if 'name' in flags else []
    if 'help' not in flags and len(names) != (0 if 'list' in command else 1):
        raise Refusal(f'unexpected arguments: {names}')
    return command, flags, names[0] if names else None, list(rest)
