# shellcheck shell=bash
# Kueue's controller, run beside the API server, and its cluster-wide objects.
manifests=$TOOLS/bin/kueue-manifests

mkdir -p /etc/kueue/metrics/certs && cp tls.{crt,key} /etc/kueue/metrics/certs # it insists on this path
cat >kueue.yaml <<CONF
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: "127.0.0.1:8081"}
metrics: {bindAddress: "127.0.0.1:8443"}
webhook: {host: 127.0.0.1, port: 9443, certDir: "$DIR"}
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
clientConnection: {qps: 50, burst: 100}
controller: {groupKindConcurrency: {Job.batch: 5, Workload.kueue.x-k8s.io: 5}}
integrations: {frameworks: [batch/job]}
# Its own timeouts are 30 minutes. These leave room for a busy machine, and for a Job's pause before a retry.
waitForPodsReady: {timeout: 90s, recoveryTimeout: 60s, requeuingStrategy: {backoffBaseSeconds: 1}}
featureGates: {VisibilityOnDemand: false}
CONF
daemon kueue kueue --config kueue.yaml

# The roles, under the names that a release gives them. As up to 0.17 they are no part of `edit`, so that Workloads can be hidden.
grep -l batch-user "$manifests"/rbac/*.yaml |
  xargs sed -s -e '1i ---' -e 's/^  name: /&kueue-/' -e '/rbac.authorization.k8s.io\/aggregate-to-/d' | kubectl create -f -

# The webhooks, addressed by URL as the controller is behind no Service.
await kueue busybox wget -qO- http://127.0.0.1:8081/readyz
sed -e '/^    service:$/,/^      namespace:/d' -e 's/^  name: .*-configuration$/  name: kueue/' \
  -e "s|^      path: \(.*\)|    url: https://127.0.0.1:9443\1\n    caBundle: $(base64 -w0 tls.crt)|" \
  "$manifests/webhook/manifests.yaml" | kubectl create -f -
for kind in clusterqueues cohorts localqueues multikueueclusters workloads; do
  kubectl patch crd "$kind.kueue.x-k8s.io" --type merge -p "spec: {conversion: {strategy: Webhook, webhook: {
    conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:9443/convert', caBundle: $(base64 -w0 tls.crt)}}}}"
done

flavor() { # name
  cat <<YAML
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: $1}
spec: {nodeLabels: {testbed.local/$1: "true"}}
YAML
}

cluster_queue() { # name, flavor, GPUs, preemption policy
  cat <<YAML
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: $1}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: $4}
  resourceGroups:
    - coveredResources: [cpu, memory, ephemeral-storage, nvidia.com/gpu, rdma/rdma]
      flavors:
        - name: $2
          resources:
            - {name: cpu, nominalQuota: 64}
            - {name: memory, nominalQuota: 256Gi}
            - {name: ephemeral-storage, nominalQuota: 1Ti}
            - {name: nvidia.com/gpu, nominalQuota: $3}
            - {name: rdma/rdma, nominalQuota: 64}
YAML
}

priority() { # name, value
  cat <<YAML
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: $1}
value: $2
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: $1}
value: $2
YAML
}

{
  for gpu in v100 a100 h100; do flavor "$gpu" && cluster_queue "$gpu" "$gpu" 8 Never; done
  flavor cpu && cluster_queue cpu cpu 0 Never
  cluster_queue single v100 1 LowerPriority
  priority low -100 && priority high 1000
} >queues.yaml
retry kubectl apply --server-side -f queues.yaml
