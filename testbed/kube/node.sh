# shellcheck shell=bash
# The one node: containerd, the pod network and kubelet.
own /var/lib/kubelet && own /var/lib/cni && own /var/log
mount --make-rshared /
# kubelet sets these at start-up; keep the machine's own values as they are.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  [[ -e /proc/sys/${setting%=*} ]] || continue
  stand_in=$(mktemp /run/sysctl.XXXXXX)
  echo "${setting#*=}" >"$stand_in"
  mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done

cat >containerd.toml <<CONF
version = 2
root = "$DIR/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "testbed.local/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
CONF
rm -rf /etc/cni/net.d && mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/pods.conflist <<CONF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.213.1.0/24", "routes": [{"dst": "$API_SERVICE/32"}]}}]}
CONF
daemon containerd containerd --config containerd.toml
await containerd ctr version

cat >kubelet.yaml <<CONF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
failSwapOn: false
oomScoreAdj: 0
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [10.213.1.1]
clusterDomain: cluster.local
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
containerLogMonitorInterval: 3s
CONF
# The node carries every flavor's label, so that each queue's pods can run on it.
daemon kubelet kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip "$ADDRESS" \
  --node-labels "nvidia.com/gpu.product=v100$(printf ',testbed.local/%s=true' v100 a100 h100 cpu)"
retry kubectl wait --for condition=Ready node/kube --timeout 1s
devices='{"nvidia.com/gpu": "8", "rdma/rdma": "64"}'
kubectl patch node kube --subresource status --type merge \
  -p "{\"status\": {\"capacity\": $devices, \"allocatable\": $devices}}"
