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

use_go() {
  cd /
  if ! [[ $(go env GOVERSION 2>/dev/null) =~ ^go1\.([0-9]+) ]] || ((BASH_REMATCH[1] < 25)); then
    install_conda go 'go-nocgo>=1.25'
    PATH=$TOOLS/go/bin:$PATH
  fi
}

build_go() { # package, version
  [[ -x $TOOLS/bin/${1##*/} ]] && return
  echo "building ${1##*/} $2, which takes minutes" >&2
  # No optimisation, inlining or debug data: the build is most of a cold start.
  GOBIN=$TOOLS/bin CGO_ENABLED=0 GOGC=400 nice go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    "$1@$2" 2> >(grep -v '^go: downloading' >&2)
}

# Builds Kueue's controller, and keeps the manifests from its Go module beside it.
install_kueue() (
  module=sigs.k8s.io/kueue version=v0.14.8 manifests=$TOOLS/bin/kueue-manifests
  [[ -x $TOOLS/bin/kueue && -d $manifests ]] && exit
  use_go
  build_go "$module/cmd/kueue" "$version"
  go mod download "$module@$version"
  rm -rf "$manifests" "$manifests.new" && mkdir "$manifests.new"
  cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module@$version"/config/components/{crd/bases,rbac,webhook} "$manifests.new"
  mv "$manifests.new" "$manifests"
)

# Takes the PyTorchJob type from the training operator's Go module. The operator itself is built only on request.
install_kubeflow() (
  module=github.com/kubeflow/training-operator version=v1.9.4 crd=$TOOLS/bin/pytorchjobs.yaml
  [[ -e $crd && ! ${SORTIE_TEST_ALL-} ]] && exit
  use_go
  [[ ! ${SORTIE_TEST_ALL-} ]] || build_go "$module/cmd/training-operator.v1" "$version"
  go mod download "$module@$version"
  install -m 644 "$(go env GOMODCACHE)/$module@$version/manifests/base/crds/kubeflow.org_pytorchjobs.yaml" "$crd"
)

install_for() { # hosts
  local debian=(iproute2 procps openssl openssh-client zsh)
  if [[ $* =~ alpha|beta ]]; then
    debian+=(slurmctld slurmd slurmdbd slurm-client munge mariadb-server openssh-server
      rsync git tcsh fish python3 python3-venv environment-modules docker-registry)
    install_conda slurm apptainer uv
  fi
  if [[ $* =~ kube ]]; then
    debian+=(etcd-server containerd runc containernetworking-plugins busybox-static socat)
    install_conda kube kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 coredns
    install_kueue
    install_kubeflow
  fi
  install_debian "${debian[@]}"
}
