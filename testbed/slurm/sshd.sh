# shellcheck shell=bash
# The ways in. Ports match the aliases in client/access.sh.
mkdir -p /run/sshd
# A newer sshd shuts out an address after a few failed logins, and all tests share one.
if [[ $NAME == alpha ]]; then lenient=('PerSourcePenalties no'); else lenient=(); fi

start_sshd() { # name, port, lines of sshd_config
  local config=/etc/ssh/$1.conf user
  {
    printf '%s\n' "${@:3}" "${lenient[@]}" "Port $2" "HostKey $STATE/host_key" 'PidFile none' 'UsePAM no' \
      'PasswordAuthentication no' 'KbdInteractiveAuthentication no' 'Subsystem sftp internal-sftp'
    for user in "${USERS[@]}"; do printf 'Match User %s\n  SetEnv SCRATCH=/scratch/%s\n' "$user" "$user"; done
  } >"$config"
  daemon "$1" unshare --mount --propagation slave "$DIR/recipe/slurm/login-node" "$1" /usr/sbin/sshd -D -e -f "$config"
  await "$1" sh -c "ss -Hltn sport $2 | grep ."
}

if [[ $NAME == alpha ]]; then
  printf '%s\n' 'auth required pam_unix.so nodelay' 'account required pam_permit.so' \
    'session required pam_permit.so' >/etc/pam.d/sshd
  start_sshd sshd 22
  start_sshd sshd-2fa 2201 'UsePAM yes' 'KbdInteractiveAuthentication yes' \
    'AuthenticationMethods publickey,keyboard-interactive'
  start_sshd sshd-narrow 2202 'MaxSessions 1' 'MaxStartups 2'
  start_sshd sshd-login2 2203
  start_sshd sshd-bare 2204
  jump=('PubkeyAuthentication no' 'MaxSessions 0' 'LogLevel VERBOSE')
  start_sshd sshd-jump 2205 "${jump[@]}" 'PasswordAuthentication yes'
  start_sshd sshd-jump-pam 2206 "${jump[@]}" 'UsePAM yes' 'KbdInteractiveAuthentication yes'
else
  echo 'Authorised use only.' >/etc/ssh/banner
  start_sshd sshd 22 'Banner /etc/ssh/banner' 'MaxSessions 3'
fi
