# shellcheck shell=bash
# Helpers for the scripts that run inside a host. NAME, DIR, ADDRESS, STATE and TOOLS come from the environment.
set -euo pipefail

retry() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.1
  done
  "$@"
}

# Saves a command, with its folder and environment, for `testbed daemon` to run later.
record() { # file, command
  mkdir -p "$DIR/daemons"
  {
    printf 'cd %q && exec env -i' "$PWD"
    printf ' %q' "PATH=$PATH" "NAME=$NAME" "DIR=$DIR" ${KUBECONFIG:+"KUBECONFIG=$KUBECONFIG"} "${@:2}"
  } >"$DIR/daemons/$1"
}

daemon() { # name, command
  record "$1.command" "${@:2}"
  "$DIR/recipe/host/daemon" "$DIR" start "$1"
}

# Waits until a command shows that a daemon serves, now and whenever it is started again.
await() { # name, command
  record "$1.check" "${@:2}"
  "$DIR/recipe/host/daemon" "$DIR" start "$1"
}

# Mounts an empty folder of this host's own over a path.
own() {
  mkdir -p "$DIR/fs$1" "$1"
  mount --bind "$DIR/fs$1" "$1"
}

# Keeps a folder's contents, but confines changes to this mount namespace.
layer() {
  local top
  top=$(mktemp -d /run/layer.XXXXXX)
  mkdir "$top"/{upper,work}
  mount -t overlay -o "lowerdir=$1,upperdir=$top/upper,workdir=$top/work" overlay "$1"
}

# Puts the programs and settings of another Debian release, installed under $TOOLS, in place of the machine's.
run_release() {
  local folder
  for folder in /var/lib/dpkg /etc /usr; do mount --bind -o ro "$TOOLS/$1$folder" "$folder"; done
  hash -r
}

# Gives the host its name, address, /etc and temporary folders.
become_host() {
  cd /
  umask 022
  hostname "$NAME"
  ip link set lo up
  retry ip link set eth0 up
  ip address add "$ADDRESS/24" dev eth0 # no default route: nothing leaves the testbed
  mount -t tmpfs -o mode=755 tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  own /tmp && chmod 1777 /tmp
  layer /etc
  rm -f /etc/hosts /etc/resolv.conf
  printf '127.0.0.1 localhost\n%s\n' "$(echo "$ADDRESS" "$NAME"{,-n{1..4}})" >/etc/hosts
  echo 'nameserver 127.0.0.1' >/etc/resolv.conf
}

# Reports the host ready, then reaps orphans as its first process must.
stay_up() {
  touch "$DIR/ready"
  while :; do
    sleep 3600 &
    wait $! || true
  done
}
