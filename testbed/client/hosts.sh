# shellcheck shell=bash
# Starts, enters and stops hosts: sets of namespaces on one bridge.
NET=10.213.0
declare -A ADDRESS=([alpha]=$NET.11 [beta]=$NET.12 [kube]=$NET.20 [box1]=$NET.31 [box2]=$NET.32 [box3]=$NET.33)

# Prints the pid of a running host's first process; fails if the host is down.
host_pid() {
  local parent
  parent=$(cat "$STATE/$1.pid" 2>/dev/null) || return 1
  grep -qas -- "$STATE/$1/" "/proc/$parent/cmdline" && [[ $(cat "/proc/$parent/comm") == unshare ]] || return 1
  pgrep -P "$parent"
}

# Removes the cgroups that a host listed, which outlive its processes.
remove_cgroups() {
  local tree list=$STATE/$1/cgroups
  [[ -e $list ]] || return 0
  while read -r tree; do
    [[ ! -d $tree ]] || find "$tree" -depth -type d -delete
  done <"$list"
}

start_host() { # host, and any word to keep its disks
  local host=$1 dir=$STATE/$1 kind=slurm pid
  [[ $host == kube ]] && kind=kube
  [[ $host == box? ]] && kind=box
  if host_pid "$host" >/dev/null; then
    [[ $kind == kube && ${SORTIE_TEST_ALL-} && ! -e $dir/full ]] || return 0
    echo 'kube is up without KAI and the training operator. First run: testbed down kube' >&2
    return 1
  fi
  if ! ip link show tb0 >/dev/null 2>&1; then
    ip link add tb0 up type bridge
    ip address add "$NET.1/24" dev tb0
  fi
  remove_cgroups "$host"
  if (($# > 1)); then rm -rf "$dir"/{ready,daemons,recipe}; else rm -rf "$dir"; fi
  mkdir -p "$dir"/{log,recipe}
  [[ ! ${SORTIE_TEST_ALL-} ]] || touch "$dir/full"
  cp -r "$HERE/host" "$HERE/$kind" "$dir/recipe/" # a host may not be able to see the checkout
  [[ $kind != box ]] || cp "$HERE/../test/support/stand-ins/nvidia-smi" "$dir/recipe/"
  env -i PATH="/usr/sbin:/usr/bin:/sbin:/bin:$TOOLS/$kind/bin:$TOOLS/bin" STATE="$STATE" TOOLS="$TOOLS" \
    NAME="$host" DIR="$dir" ADDRESS="${ADDRESS[$host]}" CLIENT_ROOT="$(cut -d/ -f1-2 <<<"$HERE")" \
    setsid unshare --net --mount --uts --ipc --pid --fork --mount-proc --kill-child \
    bash "$dir/recipe/$kind/boot.sh" </dev/null >"$dir/log/boot" 2>&1 &
  echo $! >"$STATE/$host.pid"
  for _ in {1..200}; do
    pid=$(host_pid "$host") && break
    sleep 0.05
  done
  [[ $pid ]] || { cat "$dir/log/boot" >&2 && return 1; }
  ip link add "tb-$host" master tb0 up type veth peer name eth0 netns "$pid"
  # The host has a new hardware address.
  ip neighbour flush to "${ADDRESS[$host]}"
}

await_host() {
  for _ in {1..1200}; do
    host_pid "$1" >/dev/null || break
    [[ -e $STATE/$1/ready ]] && echo "$1 is up" && return
    sleep 0.2
  done
  echo "$1 did not start: see $STATE/$1/log" >&2
  tail "$STATE/$1/log/boot" >&2
  return 1
}

enter_host() { # host, command
  local pid
  pid=$(host_pid "$1") || { echo "$1 is down" >&2 && return 1; }
  exec nsenter --target "$pid" --net --mount --uts --ipc --pid -- "${@:2}"
}

stop_host() {
  local pid
  pid=$(host_pid "$1") || { remove_cgroups "$1" && return; }
  ip link del "tb-$1" 2>/dev/null || true
  kill -KILL "$pid"
  while [[ -e /proc/$pid ]]; do sleep 0.05; done
  remove_cgroups "$1"
}
