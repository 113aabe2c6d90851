# shellcheck shell=bash
# The namespaces, and what their users may do and find in them.

object() { # API version, kind, namespace, name, other members
  printf -- '---\n{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}\n' "${@:1:4}" "${5-}"
}

grant() { # namespace, kind of subject, subject, role
  object rbac.authorization.k8s.io/v1 RoleBinding "$1" "$3-$4" \
    "subjects: [{kind: $2, name: $3}], roleRef: {kind: ClusterRole, name: $4, apiGroup: rbac.authorization.k8s.io}"
}

claim() { # namespace, name
  object v1 PersistentVolumeClaim "$1" "$2" 'spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 10Gi}}}'
}

{
  for class in standard block fuse; do object storage.k8s.io/v1 StorageClass null "$class" 'provisioner: testbed.local/folder'; done
  object storage.k8s.io/v1 StorageClass null zonal 'provisioner: testbed.local/folder, volumeBindingMode: WaitForFirstConsumer'
  for namespace in research restricted capped diskless; do object v1 Namespace null "$namespace"; done
} | kubectl create -f -
kubectl annotate storageclass standard storageclass.kubernetes.io/is-default-class=true
kubectl label namespace restricted pod-security.kubernetes.io/enforce=restricted

{
  for namespace in research restricted capped diskless; do
    grant "$namespace" User ada edit
    for queue in {v100,a100,h100}-localqueue {cpu,single}-queue; do
      object kueue.x-k8s.io/v1beta2 LocalQueue "$namespace" "$queue" "spec: {clusterQueue: ${queue%-*}}"
    done
  done
  grant research User ada kueue-batch-user-role
  object v1 ServiceAccount research workbench
  grant research ServiceAccount workbench edit
  claim research workspace && claim research datasets && claim restricted workspace
  object v1 ResourceQuota capped gpus 'spec: {hard: {requests.nvidia.com/gpu: 1}}'
  object v1 ResourceQuota diskless storage 'spec: {hard: {persistentvolumeclaims: 0}}'
} | kubectl create -f -

kubectl wait --timeout 120s -A --all --for condition=Active localqueue
kubectl wait --timeout 120s -A --all --for 'jsonpath={.status.phase}=Bound' pvc
kubectl wait --timeout 120s -n capped --for 'jsonpath={.status.used.requests\.nvidia\.com/gpu}=0' resourcequota/gpus
kubectl wait --timeout 120s -n diskless --for 'jsonpath={.status.used.persistentvolumeclaims}=0' resourcequota/storage
for namespace in research restricted capped diskless; do retry kubectl -n "$namespace" get serviceaccount default; done
retry kubectl --as ada -n research get workloads,jobs
