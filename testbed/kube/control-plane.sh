# shellcheck shell=bash
# The API server, its store and its controllers.
daemon etcd etcd --data-dir "$DIR/etcd" --unsafe-no-fsync
cat >audit.yaml <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, verbs: [create], resources: [{group: batch, resources: [jobs]}]}]
YAML
daemon kube-apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$ADDRESS" \
  --tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv --client-ca-file client-ca.crt \
  --authorization-mode RBAC --service-cluster-ip-range "${API_SERVICE%.*}.0/24" \
  --feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true \
  --audit-policy-file audit.yaml --audit-log-path "$DIR/log/jobs" \
  --service-account-issuer https://kube --service-account-key-file tls.key \
  --service-account-signing-key-file tls.key --kubelet-preferred-address-types InternalIP
await kube-apiserver kubectl get --raw /readyz

# The added types go in first: the garbage collector looks for new ones only every 30 seconds.
kubectl create -f "$TOOLS/bin/kueue-manifests/bases" -f "$TOOLS/bin/pytorchjobs.yaml"
[[ ! -e $DIR/full ]] || kubectl create -f "$TOOLS/bin/kai/crds"
kubectl wait --for condition=Established crd --all

daemon kube-controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false \
  --service-account-private-key-file tls.key --root-ca-file tls.crt --secure-port 0
daemon kube-scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
daemon provisioner "$DIR/recipe/kube/provisioner"

# There is no kube-proxy; the API's own Service is the only one forwarded.
ip address add "$API_SERVICE/32" dev lo
daemon api-service socat "TCP-LISTEN:443,bind=$API_SERVICE,fork,reuseaddr,nodelay,backlog=128" "TCP:$ADDRESS:6443,nodelay"

cat >Corefile <<CONF
. {
  kubernetes cluster.local {
    kubeconfig $KUBECONFIG kube
  }
}
CONF
daemon coredns coredns -conf Corefile
