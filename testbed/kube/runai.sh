# shellcheck shell=bash
# What a Run:ai project looks like from Kubernetes.

runai_kind() { # group, version, kind
  local plural=${3,,}s
  object apiextensions.k8s.io/v1 CustomResourceDefinition null "$plural.$1" "spec: {group: $1, scope: Namespaced,
    names: {kind: $3, plural: $plural}, versions: [{name: $2, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}"
}

# Stand-ins for Run:ai's own kinds. They take any fields, and no controller acts on them.
runai_kinds() {
  for kind in Training Interactive Distributed; do runai_kind run.ai v2alpha1 "${kind}Workload"; done
  runai_kind run.ai v1 RunaiJob
  [[ -e $DIR/full ]] || { runai_kind scheduling.run.ai v2alpha2 PodGroup && runai_kind scheduling.run.ai v2 Queue; }
  object rbac.authorization.k8s.io/v1 ClusterRole null runai-user \
    'rules: [{apiGroups: [run.ai, scheduling.run.ai], resources: ["*"], verbs: ["*"]}]'
  grant runai-ada User ada runai-user
}

{
  object v1 Namespace null runai-ada
  runai_kinds
  object rbac.authorization.k8s.io/v1 ClusterRole null pytorch-user \
    'rules: [{apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: ["*"]}]'
  grant runai-ada User ada edit && grant runai-ada User ada pytorch-user
  claim runai-ada workspace && claim runai-ada datasets
} | kubectl create -f -

if [[ -e $DIR/full ]]; then
  # KAI and the operator insist on this path for their webhooks.
  mkdir -p /tmp/k8s-webhook-server/serving-certs && cp tls.{crt,key} /tmp/k8s-webhook-server/serving-certs
  # shellcheck source=kai.sh
  . "$DIR/recipe/kube/kai.sh"
  # shellcheck source=training-operator.sh
  . "$DIR/recipe/kube/training-operator.sh"
else
  # A stand-in with the names of Run:ai's scheduler and of KAI, and none of their rules.
  cat >runai-scheduler.yaml <<CONF
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "$KUBECONFIG"}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: runai-scheduler}, {schedulerName: kai-scheduler}]
CONF
  daemon runai-scheduler kube-scheduler --config runai-scheduler.yaml --secure-port 0
fi

kubectl wait --timeout 120s -n runai-ada --all --for 'jsonpath={.status.phase}=Bound' pvc
retry kubectl -n runai-ada get serviceaccount default
retry kubectl --as ada -n runai-ada get pytorchjobs,trainingworkloads,interactiveworkloads,distributedworkloads,runaijobs,podgroups
