# shellcheck shell=bash
# Installs what the chosen hosts need and the machine lacks.

# Runs in a subshell so that the policy which keeps Debian from starting daemons goes when it ends.
install_debian() (
  [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && exit
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
)

install_conda() { # folder under $TOOLS, packages
  local prefix=$TOOLS/$1
  [[ $(cat "$prefix/.packages" 2>/dev/null) == "${*:2}" ]] && return
  command -v micromamba >/dev/null || { echo 'testbed needs micromamba on PATH' >&2 && return 1; }
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge "${@:2}" >/dev/null
  echo "${*:2}" >"$prefix/.packages"
}

install_release() { # Debian release, which names the folder under $TOOLS; packages
  local root=$TOOLS/$1 mirror
  [[ $(cat "$root/.packages" 2>/dev/null) == "${*:2}" ]] && return
  install_debian mmdebstrap debian-archive-keyring
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  rm -rf --one-file-system "$root" && mkdir -p "$TOOLS"
  unshare --mount mmdebstrap --quiet --variant=essential --include="${*:2}" --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/'{doc,locale}'/*' "$1" "$root" ${mirror:+"$mirror"}
  echo "${*:2}" >"$root/.packages"
}

install_for() { # hosts
  local debian=(iproute2 procps openssl openssh-client zsh)
  local site=(slurmctld slurmd slurm-client munge openssh-server sshfs mount mawk
    rsync git tcsh fish python3 python3-venv environment-modules docker-registry)
  if [[ $* =~ alpha|beta ]]; then
    install_conda slurm apptainer uv
    install_conda mpi mpich mpi4py
  fi
  # A running host's programs must stay where they are.
  if [[ $* =~ alpha ]] && ! host_pid alpha >/dev/null; then
    install_release trixie "${debian[@]}" "${site[@]}" slurmdbd mariadb-server busybox-static
  fi
  if [[ $* =~ beta ]]; then debian+=("${site[@]}"); fi
  if [[ $* =~ box ]]; then debian+=(openssh-server git python3 busybox-static); fi
  if [[ $* =~ kube ]]; then
    debian+=(etcd-server containerd runc containernetworking-plugins busybox-static socat sshfs openssh-sftp-server)
    install_conda kube kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 coredns
    install_kueue
    install_kubeflow
    [[ ! ${SORTIE_TEST_ALL-} ]] || install_kai
  fi
  install_debian "${debian[@]}"
}
