# shellcheck shell=bash
# Kubeflow's training operator, which runs the PyTorchJobs of runai-ada.

# It insists on this Secret, though no webhook is registered.
{ object v1 Namespace null kubeflow && object v1 Secret kubeflow training-operator-webhook-cert; } | kubectl create -f -
# The usual one differs in its image, and in leaving the search for the pod's domain to nslookup.
cat >wait-for-master.yaml <<'CONF'
- name: init-pytorch
  image: testbed.local/busybox:1
  command: [sh, -c, 'until nslookup -type=a {{.MasterAddr}}.runai-ada.svc.cluster.local; do sleep 0.5; done']
CONF
daemon training-operator training-operator.v1 --enable-scheme pytorchjob --metrics-bind-address 0 \
  --health-probe-bind-address 127.0.0.1:8082 --webhook-server-port 9444 \
  --pytorch-init-container-template-file "$DIR/wait-for-master.yaml"
