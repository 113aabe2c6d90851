"""The project's namespace on the testbed. A stand-in sees only the workloads that it made."""
import base64
import http.client
import json
import os
import re
import ssl

from grammar import Refusal

NAMESPACE = 'runai-ada'
PATHS = {
    'Pod': f'/api/v1/namespaces/{NAMESPACE}/pods',
    'Job': f'/apis/batch/v1/namespaces/{NAMESPACE}/jobs',
    'PyTorchJob': f'/apis/kubeflow.org/v1/namespaces/{NAMESPACE}/pytorchjobs',
}


class Cluster:
    def __init__(self, settings):
        self.settings = settings
        self.labels = {'stand-in': settings['id']}
        with open(settings['kubeconfig']) as file:
            host, authority, self.token = re.search(r'https://(.*?)".*data: (.*?)}.*token: "(.*?)"', file.read(), re.S).groups()
        context = ssl.create_default_context(cadata=base64.b64decode(authority).decode())
        self.connection = http.client.HTTPSConnection(host, context=context)

    def call(self, method, path, body=None):
        headers = {'Authorization': f'Bearer {self.token}', 'Content-Type': 'application/json'}
        self.connection.request(method, path, body and json.dumps(body), headers)
        response = self.connection.getresponse()
        answer = json.load(response)
        if response.status >= 400:
            raise Refusal(answer['message'])
        return answer

    def create(self, manifest):
        self.call('POST', f"{PATHS[manifest['kind']]}?fieldValidation=Strict", manifest)

    def delete(self, workload):
        self.call('DELETE', f"{PATHS[workload['type']]}/{workload['name']}?propagationPolicy=Background")

    def workloads(self):
        query = f"?labelSelector=stand-in={self.settings['id']}"
        found = {kind: self.call('GET', PATHS[kind] + query)['items'] for kind in ('Job', 'PyTorchJob', 'Pod')}
        pods = sorted(found.pop('Pod'), key=lambda pod: pod['metadata']['creationTimestamp'])
        return [workload_of(kind, owner, pods) for kind, owners in found.items() for owner in owners]

    def become_kubectl(self, *words):
        program = self.settings['kubectl']
        os.execv(program, [program, '--kubeconfig', self.settings['kubeconfig'], '-n', NAMESPACE, *words])


def workload_of(kind, owner, all_pods):
    name = owner['metadata']['name']
    pods = [pod for pod in all_pods if pod['metadata']['labels']['release'] == name]
    return {
        'name': name,
        'type': kind,
        'kind': owner['metadata']['annotations']['kind'],
        'pods': [pod['metadata']['name'] for pod in pods],
        'phases': phases_of(owner, pods[-1] if pods else None),
    }


def phases_of(owner, pod):
    """Gives v1's status, v2's phase, and v2's message."""
    conditions = {each['type'] for each in owner.get('status', {}).get('conditions', []) if each['status'] == 'True'}
    if conditions & {'Complete', 'Succeeded'}:
        return 'Succeeded', 'Completed', ''
    if 'Failed' in conditions:
        return 'Failed', 'Failed', ''
    if not pod or 'nodeName' not in pod['spec']:
        return 'Pending', 'Pending', 'no node in its pools has room'
    if 'deletionTimestamp' in pod['metadata']:
        return 'Terminating', 'Terminating', ''
    state = pod['status'].get('containerStatuses', [{'state': {'waiting': {}}}])[0]['state']
    if 'waiting' in state:
        reason = state['waiting'].get('reason', 'ContainerCreating')
        return reason, 'Initializing', reason
    return 'Error' if state.get('terminated', {}).get('exitCode') else 'Running', 'Running', ''
