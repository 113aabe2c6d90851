# shellcheck shell=bash
# What a Run:ai project looks like from Kubernetes. The schedulers have Run:ai's and KAI's names, and none of their rules.
cat >runai-scheduler.yaml <<CONF
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "$KUBECONFIG"}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: runai-scheduler}, {schedulerName: kai-scheduler}]
CONF
daemon runai-scheduler kube-scheduler --config runai-scheduler.yaml --secure-port 0

runai_kind() { # group, version, kind
  local plural=${3,,}s
  object apiextensions.k8s.io/v1 CustomResourceDefinition null "$plural.$1" "spec: {group: $1, scope: Namespaced,
    names: {kind: $3, plural: $plural}, versions: [{name: $2, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}"
}

# Stand-ins for Run:ai's own kinds. They take any fields, and no controller acts on them.
runai_kinds() {
  for kind in Training Interactive Distributed; do runai_kind run.ai v2alpha1 "${kind}Workload"; done
  runai_kind run.ai v1 RunaiJob && runai_kind scheduling.run.ai v1 PodGroup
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

if [[ -x $TOOLS/bin/training-operator.v1 ]]; then
  # It insists on this Secret and on this path, though no webhook is registered.
  { object v1 Namespace null kubeflow && object v1 Secret kubeflow training-operator-webhook-cert; } | kubectl create -f -
  mkdir -p /tmp/k8s-webhook-server/serving-certs && cp tls.{crt,key} /tmp/k8s-webhook-server/serving-certs
  # The usual one differs in its image, and in leaving the search for the pod's domain to nslookup.
  cat >wait-for-master.yaml <<'CONF'
- name: init-pytorch
  image: testbed.local/busybox:1
  command: [sh, -c, 'until nslookup -type=a {{.MasterAddr}}.runai-ada.svc.cluster.local; do sleep 0.5; done']
CONF
  daemon training-operator training-operator.v1 --enable-scheme pytorchjob --metrics-bind-address 0 \
    --health-probe-bind-address 127.0.0.1:8082 --webhook-server-port 9444 \
    --pytorch-init-container-template-file "$DIR/wait-for-master.yaml"
fi

kubectl wait --timeout 120s -n runai-ada --all --for 'jsonpath={.status.phase}=Bound' pvc
retry kubectl -n runai-ada get serviceaccount default
retry kubectl --as ada -n runai-ada get pytorchjobs,trainingworkloads,interactiveworkloads,distributedworkloads,runaijobs,podgroups
