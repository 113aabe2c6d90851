# shellcheck shell=bash
# Certificates, tokens and kubeconfigs.

certificate() { # name, subject, further options
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>/dev/null
}

kubeconfig() { # name, user, namespace, credentials
  cat >"$1.kubeconfig" <<CONF
apiVersion: v1
kind: Config
current-context: kube
clusters: [{name: kube, cluster: {server: "https://$ADDRESS:6443", certificate-authority-data: $(base64 -w0 tls.crt)}}]
users: [{name: $2, user: {$4}}]
contexts: [{name: kube, context: {cluster: kube, user: $2, namespace: $3}}]
CONF
}

token() { # user, group
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$1,$1,$2" >>tokens.csv
  echo "token: \"$token\""
}

names=IP:$ADDRESS,IP:127.0.0.1,IP:$API_SERVICE,DNS:kube
names+=$(printf ',DNS:%s' kubernetes{,.default{,.svc{,.cluster.local}}})
certificate tls /CN=kube -addext "subjectAltName=$names"
certificate client-ca /CN=clients
certificate ada /O=researchers/CN=ada -CA client-ca.crt -CAkey client-ca.key \
  -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth

kubeconfig admin admin default "$(token admin system:masters)"
kubeconfig user ada research "$(token ada researchers)"
kubeconfig cert ada research "client-certificate-data: $(base64 -w0 ada.crt), client-key-data: $(base64 -w0 ada.key)"
export KUBECONFIG=$DIR/admin.kubeconfig
