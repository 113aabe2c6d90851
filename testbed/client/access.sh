# shellcheck shell=bash
# What the client needs to reach the hosts: keys, ssh aliases, programs and variables.

ssh_alias() { # alias, host, port, user
  cat <<CONF
Host $1
  HostName ${ADDRESS[$2]}
  Port $3
  User $4
  IdentityFile $STATE/id_ed25519
  IdentitiesOnly yes
  UserKnownHostsFile $STATE/known_hosts
CONF
}

# Replaces a file with standard input in one step, as tests may be reading it.
publish() { cat >"$1.new" && mv "$1.new" "$1"; }

write_access_files() {
  local key program
  mkdir -p "$STATE/bin"
  for key in id_ed25519 host_key; do
    [[ -f $STATE/$key ]] || ssh-keygen -q -t ed25519 -N '' -f "$STATE/$key"
  done
  echo "$NET.*,[$NET.*]:* $(cat "$STATE/host_key.pub")" | publish "$STATE/known_hosts"
  for program in kube/bin/kubectl slurm/bin/uv; do
    if [[ -x $TOOLS/$program ]]; then ln -sf "$TOOLS/$program" "$STATE/bin/"; fi
  done
  {
    ssh_alias alpha alpha 22 ada
    ssh_alias beta beta 22 ada
    ssh_alias alpha-fish alpha 22 ada-fish
    ssh_alias alpha-zsh alpha 22 ada-zsh
    ssh_alias alpha-dash alpha 22 ada-dash
    ssh_alias alpha-exec alpha 22 ada-exec
    ssh_alias alpha-2fa alpha 2201 ada
    ssh_alias alpha-narrow alpha 2202 ada
    ssh_alias alpha-login2 alpha 2203 ada
    ssh_alias alpha-bare alpha 2204 ada
  } | publish "$STATE/ssh_config"
}

print_env() {
  echo "export KUBECONFIG=$STATE/kube/user.kubeconfig TESTBED_ADMIN_KUBECONFIG=$STATE/kube/admin.kubeconfig"
  echo "export TESTBED_CERT_KUBECONFIG=$STATE/kube/cert.kubeconfig"
  echo "export TESTBED_STATE=$STATE TESTBED_SSH_CONFIG=$STATE/ssh_config PATH=$STATE/bin:\$PATH"
}
