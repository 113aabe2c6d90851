# shellcheck shell=bash
# What the client needs to reach the hosts: keys, ssh aliases, programs and variables.
# shellcheck source=../slurm/accounts.sh
. "$HERE/slurm/accounts.sh"

ssh_alias() { # alias, host, port, user, more lines
  cat <<CONF
Host $1
  HostName ${ADDRESS[$2]}
  Port $3
  User $4
  IdentityFile $STATE/id_ed25519
  IdentitiesOnly yes
  UserKnownHostsFile $STATE/known_hosts
CONF
  (($# == 4)) || printf '  %s\n' "${@:5}"
}

# Replaces a file with standard input in one step, as tests may be reading it.
publish() { cat >"$1.new" && mv "$1.new" "$1"; }

write_access_files() {
  local key program host account
  mkdir -p "$STATE/bin"
  for key in id_ed25519 host_key; do
    [[ -f $STATE/$key ]] || ssh-keygen -q -t ed25519 -N '' -f "$STATE/$key"
  done
  echo "$NET.*,[$NET.*]:* $(cat "$STATE/host_key.pub")" | publish "$STATE/known_hosts"
  for program in kube/bin/kubectl slurm/bin/uv; do
    if [[ -x $TOOLS/$program ]]; then ln -sf "$TOOLS/$program" "$STATE/bin/"; fi
  done
  {
    for host in alpha beta; do
      ssh_alias "$host" "$host" 22 ada
      for account in "${SHELLS[@]}" exec "${SPARES[@]}"; do ssh_alias "$host-$account" "$host" 22 "ada-$account"; done
    done
    for host in box{1..3}; do
      ssh_alias "$host" "$host" 22 ada
      ssh_alias "$host-bob" "$host" 22 bob
    done
    ssh_alias alpha-2fa alpha 2201 ada
    ssh_alias alpha-narrow alpha 2202 ada
    ssh_alias alpha-login2 alpha 2203 ada
    ssh_alias alpha-bare alpha 2204 ada
    ssh_alias jump alpha 2205 ada
    ssh_alias jump-pam alpha 2206 ada
    ssh_alias alpha-jump alpha 22 ada 'ProxyJump jump'
  } | publish "$STATE/ssh_config"
}

print_env() {
  echo "export KUBECONFIG=$STATE/kube/user.kubeconfig TESTBED_ADMIN_KUBECONFIG=$STATE/kube/admin.kubeconfig"
  echo "export TESTBED_CERT_KUBECONFIG=$STATE/kube/cert.kubeconfig"
  # kubectl's cache goes with the cluster, as the next one at its address may have other kinds.
  echo "export KUBECACHEDIR=$STATE/kube/kubectl-cache"
  echo "export TESTBED_STATE=$STATE TESTBED_SSH_CONFIG=$STATE/ssh_config PATH=$STATE/bin:\$PATH"
}
