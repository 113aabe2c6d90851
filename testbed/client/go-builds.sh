# shellcheck shell=bash
# Builds the Kubernetes host's controllers from their Go modules.

use_go() {
  cd /
  if ! [[ $(go env GOVERSION 2>/dev/null) =~ ^go1\.([0-9]+) ]] || ((BASH_REMATCH[1] < 26)); then
    install_conda go 'go-nocgo>=1.26'
    PATH=$TOOLS/go/bin:$PATH
  fi
}

is_built() { # program, version
  [[ -x $TOOLS/bin/$1 && $(cat "$TOOLS/bin/$1.version" 2>/dev/null) == "$2" ]]
}

# No optimisation, inlining or debug data: the build is most of a cold start.
go_install() { # folder, packages
  GOBIN=$1 CGO_ENABLED=0 GOGC=400 nice go install -buildvcs=false -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    "${@:2}" 2> >(grep -v '^go: downloading' >&2)
}

build_go() { # package, version
  is_built "${1##*/}" "$2" && return
  echo "building ${1##*/} $2, which takes minutes" >&2
  go_install "$TOOLS/bin" "$1@$2"
  echo "$2" >"$TOOLS/bin/${1##*/}.version"
}

# Builds Kueue's controller, and keeps the manifests from its Go module beside it.
install_kueue() (
  module=sigs.k8s.io/kueue version=v0.19.2 manifests=$TOOLS/bin/kueue-manifests
  is_built kueue "$version" && [[ -d $manifests ]] && exit
  use_go
  rm -rf "$manifests" "$manifests.new"
  build_go "$module/cmd/kueue" "$version"
  go mod download "$module@$version"
  mkdir "$manifests.new"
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

# Builds KAI's programs into a folder of their own, as their names are common words, and keeps its manifests there.
install_kai() (
  module=github.com/kai-scheduler/KAI-scheduler version=v0.19.0 folder=$TOOLS/bin/kai
  [[ $(cat "$folder/version" 2>/dev/null) == "$version" ]] && exit
  use_go
  echo "building KAI $version, which takes minutes" >&2
  rm -rf "$folder"
  go mod download "$module@$version"
  # Its go.mod has `replace` lines, which count only from inside the module.
  cd "$(go list -m -f '{{.Dir}}' "$module@$version")" || exit
  go_install "$folder" ./cmd/{scheduler,binder,podgrouper,podgroupcontroller,queuecontroller,admission}
  cp -r --no-preserve=mode deployments/kai-scheduler/{crds,templates/priorityclasses} "$folder"
  echo "$version" >"$folder/version"
)
