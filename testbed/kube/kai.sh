# shellcheck shell=bash
# KAI, the open core of Run:ai's scheduler, with its default settings. Its programs run beside the API server.
kai=$TOOLS/bin/kai

kai_queue() { # name, parent, GPUs
  local unlimited='{quota: -1, limit: -1, overQuotaWeight: 1}'
  object scheduling.run.ai/v2 Queue null "$1" "spec: {parentQueue: '$2',
    resources: {cpu: $unlimited, memory: $unlimited, gpu: {quota: $3, limit: -1, overQuotaWeight: 1}}}"
}

# Changes the new pods of a namespace for which a condition holds.
pod_policy() { # namespace, condition, the changes as a CEL object
  local version=admissionregistration.k8s.io/v1beta1
  object $version MutatingAdmissionPolicy null "$1" "spec: {reinvocationPolicy: Never,
    matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $1}},
      resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
    matchConditions: [{name: applies, expression: \"$2\"}],
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: \"$3\"}}]}"
  object $version MutatingAdmissionPolicyBinding null "$1" "spec: {policyName: $1}"
}

pod_webhook() { # Mutating or Validating, path
  object admissionregistration.k8s.io/v1 "$1WebhookConfiguration" null kai "webhooks: [{name: admission.run.ai,
    admissionReviewVersions: [v1], sideEffects: None, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: runai-ada}},
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}],
    clientConfig: {url: 'https://127.0.0.1:9445/$2', caBundle: $(base64 -w0 tls.crt)}}]"
}

sed -s -e '1i ---' -e '/{{/d' "$kai"/priorityclasses/* | kubectl create -f -
# What NVIDIA's feature discovery would say of the node.
kubectl label node kube nvidia.com/gpu.count=8 nvidia.com/gpu.memory=32768
{
  kai_queue lab '' -1 && kai_queue ada lab 4
  object v1 Namespace null kai-resource-reservation
  object v1 ServiceAccount kai-resource-reservation kai-resource-reservation
  # Run:ai imposes its scheduler and the project's queue on a project's pods. Bare pods are the tests' own.
  pod_policy runai-ada "has(object.metadata.ownerReferences) && object.spec.schedulerName != 'kai-scheduler'" \
    "Object{spec: Object.spec{schedulerName: 'kai-scheduler'}, metadata: Object.metadata{labels: {'kai.scheduler/queue': 'ada'}}}"
  # The pod that holds a shared GPU would ask the driver which one it has.
  pod_policy kai-resource-reservation true "Object{metadata: Object.metadata{annotations: {'run.ai/reserve_for_gpu_index': '0'}}}"
} | kubectl create -f -

daemon kai-admission "$kai/admission" --metrics-bind-address 0 --health-probe-bind-address 127.0.0.1:8083 \
  --webhook-addr 9445 --gpu-sharing-enabled --gpu-fraction-runtime-class-name ''
daemon kai-podgrouper "$kai/podgrouper" --metrics-bind-address 0 --health-probe-bind-address 0
daemon kai-podgroupcontroller "$kai/podgroupcontroller" --metrics-bind-address 0 --health-probe-bind-address 0 \
  --enable-podgroup-webhook=false
daemon kai-queuecontroller "$kai/queuecontroller" --metrics-listen-address 0 --enable-webhook=false
daemon kai-binder "$kai/binder" --metrics-bind-address 0 --health-probe-bind-address 0 \
  --resource-reservation-pod-image testbed.local/pause:1
daemon kai-scheduler "$kai/scheduler" --listen-address 127.0.0.1:8084 --plugin-server-port 8085

await kai-admission busybox wget -qO- http://127.0.0.1:8083/readyz
{ pod_webhook Mutating mutate--v1-pod && pod_webhook Validating validate--v1-pod; } | kubectl create -f -
