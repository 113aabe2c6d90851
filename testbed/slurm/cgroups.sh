# shellcheck shell=bash
# Cgroup trees of the host's own, below those of whoever started it. Slurm takes them for the machine's.
mkdir /run/cgroup && mount -t tmpfs -o mode=755 tmpfs /run/cgroup
for controller in freezer memory cpuset cpuacct devices; do
  parent=/sys/fs/cgroup/$controller$(sed -En "s/^[0-9]+:([a-z]+,)*$controller(,[a-z]+)*://p" /proc/self/cgroup)
  [[ -e $parent/tasks ]] || { echo "Slurm here needs cgroup v1, and there is no $parent" >&2 && exit 1; }
  tree=$parent/testbed-$NAME
  mkdir -p "$tree" && echo "$tree" >>"$DIR/cgroups"
  if [[ $controller == cpuset ]]; then
    for file in cpuset.{cpus,mems}; do cat "$parent/$file" >"$tree/$file"; done
  fi
  echo $$ >"$tree/cgroup.procs"
  mount --mkdir --bind "$tree" "/run/cgroup/$controller"
done
mount --rbind /run/cgroup /sys/fs/cgroup
