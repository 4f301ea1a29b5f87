#!/usr/bin/env bash
# Fetches or builds the named tools into the cache, and links them under its bin/.
# Nothing is installed into the system, and a tool that is there already costs nothing.
#
#   hack/tools.sh kubernetes etcd containerd pulumi pulumi-kubernetes rclone golangci-lint ...
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

kubernetes_version=${KUBERNETES_VERSION:-1.34.3}
pulumi_version=v3.277.0
pulumi_yaml_version=v1.36.0
pulumi_kubernetes_version=v4.0.0-20260115033456-f47bc2d6f199
python=python=3.12.15
# From 3.3 on, Argo CD's published module lacks its sync engine, and that of 3.2.12 does not compile.
argocd_version=v3.2.11
kustomize_controller_version=v1.9.6
source_controller_version=v1.9.0

# once NAME COMMAND...: runs COMMAND to fill $dir, unless an earlier call finished it.
once() {
  dir=$cache/tools/$1
  shift
  mkdir -p "$cache/tools" "$bin"
  (
    flock 9
    [[ -e $dir/.done ]] && exit
    echo "Preparing ${dir##*/} (once)" >&2
    rm -rf "$dir"
    "$@"
    touch "$dir/.done"
  ) 9>"$dir.lock"
}

link() { for file; do ln -sfn "$dir/$file" "$bin/${file##*/}"; done; }

conda() {
  need micromamba "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  # A home of its own keeps micromamba from registering the prefix in the user's.
  HOME=$cache MAMBA_ROOT_PREFIX=$cache/mamba micromamba create -y -q -p "$dir" --override-channels -c conda-forge "$@" >&2
}

# debian PACKAGE=VERSION...: unpacks packages without installing them. The upstream version
# is pinned and Debian's revision is not, since the archive drops a revision that it has patched.
debian() {
  need apt-get "the local cluster takes containerd from Debian 12; elsewhere use kind (docs/development.md)"
  local apt=(-qq -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir/apt" -o APT::Sandbox::User=root)
  mkdir -p "$dir/lists/partial" "$dir/apt/archives/partial"
  cd "$dir"
  apt-get "${apt[@]}" update
  for package; do
    apt-get "${apt[@]}" download "$package*" || die "apt has no $package: the local cluster needs Debian 12; elsewhere use kind (docs/development.md)"
  done
  for deb in *.deb; do dpkg-deb -x "$deb" .; done
  rm -rf ./*.deb lists apt
}

# Each Go program gets a module of its own, because they disagree on their dependencies.
go_module() {
  need go "see https://go.dev/doc/install"
  mkdir -p "$dir/src" && cd "$dir/src"
  go mod init stackjob-tool 2>/dev/null
}

go_build() { CGO_ENABLED=0 go build -gcflags="all=-dwarf=false ${4:-}" -ldflags "-s -w ${3:-}" -o "$dir/$1" "$2"; }

# go_tool PACKAGE VERSION [LDFLAGS]
go_tool() {
  go_module
  go get -tool "$1@$2" 2>"$dir/get.log" || die "$(cat "$dir/get.log")"
  go_build "${1##*/}" "$1" "${3:-}"
}

# The provider's own main package lacks a generated file in the published module.
kubernetes_provider() {
  local module=github.com/pulumi/pulumi-kubernetes/provider/v4
  go_module
  cat >main.go <<GO
package main

import (
	_ "embed"

	"$module/pkg/provider"
	"$module/pkg/version"
)

//go:embed schema.json
var schema []byte

func main() { provider.Serve("kubernetes", version.Version, schema, []byte("{}")) }
GO
  go get "$module/pkg/provider@$pulumi_kubernetes_version" 2>"$dir/get.log" || die "$(cat "$dir/get.log")"
  install -m 644 "$(go list -m -f '{{.Dir}}' $module)/cmd/pulumi-resource-kubernetes/schema.json" .
  # Unoptimised, it builds in about half the time.
  go_build pulumi-resource-kubernetes . "-X $module/pkg/version.Version=4.25.0" "-N -l"
}

# go_source MODULE VERSION: copies a module into $dir/src. A program whose go.mod replaces other modules builds only there.
go_source() {
  local source
  go_module
  go mod download "$1@$2"
  source=$(go list -m -f '{{.Dir}}' "$1@$2")
  rm -f go.mod go.sum
  cp -r --no-preserve=mode "$source/." .
}

# One binary is every part of Argo CD. Unoptimised, it builds in about half the time.
argocd() {
  go_source github.com/argoproj/argo-cd/v3 "$argocd_version"
  go_build argocd ./cmd "-X github.com/argoproj/argo-cd/v3/common.version=${argocd_version#v}" "-N -l"
  cp -r manifests "$dir/argocd-manifests"
  install hack/git-verify-wrapper.sh "$dir"
  rm -rf "$dir/src"
}

# flux_controller NAME VERSION
flux_controller() {
  go_source "github.com/fluxcd/$1" "$2"
  # The directory api/ is a module of its own, which is published apart.
  go mod edit -dropreplace "github.com/fluxcd/$1/api"
  GOFLAGS=-mod=mod go_build "$1" . "" "-N -l"
  cp -r config/crd/bases "$dir/$1-crds"
  rm -rf "$dir/src"
}

# past_release COMMIT: unpacks that commit of this repository, and builds its binary beside its source.
# The compiler gets the same flags as for the checkout, so that the libraries come from the build cache that the checkout has filled.
past_release() {
  git -C "$repo" cat-file -e "$1^{commit}" 2>/dev/null ||
    die "the upgrade test builds the release $1 from git history, and this checkout lacks that commit: use a full clone, or run 'git fetch --unshallow'"
  mkdir -p "$dir"
  git -C "$repo" archive "$1" | tar -x -C "$dir"
  CGO_ENABLED=0 go build -C "$dir" -buildvcs=false -trimpath -ldflags '-s -w' -o "stackjob-$1" .
}

# npm_packages NAME PACKAGE@VERSION...: installs packages in a project of that name, for the testbed's registry to serve.
npm_packages() {
  mkdir -p "$dir/$1" && cd "$dir/$1"
  echo '{}' >package.json
  PATH=$bin:$PATH npm install --save-exact --ignore-scripts --no-audit --no-fund --cache "$cache/npm" "${@:2}" >&2
}

# An image keeps no file's time, so Python would compile its library at each start unless the bytecode ignores times.
python_with_uv() {
  conda "$python" pip=26.2.1 wheel=0.48.0 uv=0.12.21
  "$dir/bin/python3" -m compileall -qq -f -j 0 --invalidation-mode unchecked-hash "$dir"/lib/python3.12 || true
}

# conda_tool PACKAGE VERSION [PROGRAM]
conda_tool() {
  once "$1-$2" conda "$1=$2"
  link "bin/${3:-$1}"
}

for tool; do
  case $tool in
  kubernetes)
    once "kubernetes-$kubernetes_version" conda kubernetes-{server,node,client}="$kubernetes_version" cni-plugins=1.3.0
    link bin/{kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl} lib/cni
    ;;
  etcd)
    once etcd-3.4.23 debian etcd-server=3.4.23
    link usr/bin/etcd
    ;;
  containerd)
    once containerd-1.6.20 debian containerd=1.6.20 busybox-static=1:1.35.0
    link usr/bin/{containerd,containerd-shim-runc-v2,ctr} bin/busybox
    once crun-1.27 conda crun=1.27
    link bin/crun
    ;;
  pulumi)
    once "pulumi-$pulumi_version" go_tool github.com/pulumi/pulumi/pkg/v3/cmd/pulumi "$pulumi_version" \
      "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$pulumi_version"
    link pulumi
    once "pulumi-yaml-$pulumi_yaml_version" go_tool github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml "$pulumi_yaml_version"
    link pulumi-language-yaml
    ;;
  pulumi-kubernetes)
    once "pulumi-kubernetes-$pulumi_kubernetes_version" kubernetes_provider
    link pulumi-resource-kubernetes
    ;;
  controller-gen)
    once controller-gen-v0.22.0 go_tool sigs.k8s.io/controller-tools/cmd/controller-gen v0.22.0
    link controller-gen
    ;;
  argocd)
    once "argocd-$argocd_version" argocd
    link argocd argocd-manifests git-verify-wrapper.sh
    conda_tool kustomize 5.7.1
    conda_tool redis-server 8.8.0
    ;;
  flux)
    once "kustomize-controller-$kustomize_controller_version" flux_controller kustomize-controller "$kustomize_controller_version"
    link kustomize-controller kustomize-controller-crds
    once "source-controller-$source_controller_version" flux_controller source-controller "$source_controller_version"
    link source-controller source-controller-crds
    ;;
  stackjob-*)
    once "$tool" past_release "${tool#stackjob-}"
    link "$tool"
    ;;
  golangci-lint) conda_tool golangci-lint 2.12.2 ;;
  actionlint) conda_tool actionlint 1.7.12 ;;
  shellcheck) conda_tool shellcheck 0.11.0 ;;
  helm) conda_tool kubernetes-helm 4.2.0 helm ;;
  rclone) conda_tool rclone 1.73.3 ;;
  gitea) conda_tool gitea 1.25.5 ;;
  oauth2-proxy) conda_tool oauth2-proxy 7.15.1 ;;
  buildah)
    # buildah does not start without netavark, even for a build that makes no network.
    once buildah-1.43.0-netavark-1.17.2 conda buildah=1.43.0 netavark=1.17.2
    link bin/buildah lib/podman/netavark etc/containers/policy.json
    ;;
  skopeo) conda_tool skopeo 1.22.0 ;;
  kustomize) conda_tool kustomize 5.7.1 ;;
  krew)
    once krew-v0.4.3 go_tool sigs.k8s.io/krew/cmd/krew v0.4.3
    link krew
    ;;
  nodejs)
    conda_tool nodejs 22.22.3 node
    link bin/npm
    ;;
  pulumi-sdk)
    "$0" nodejs
    once pulumi-sdk-3.259.0 npm_packages "$tool" @pulumi/pulumi@3.259.0 typescript@5.9.3 @types/node@22.19.0
    link "$tool"
    ;;
  pnpm-package)
    "$0" nodejs
    once pnpm-11.29.1 npm_packages "$tool" pnpm@11.29.1
    link "$tool"
    ;;
  python)
    once python-3.12.15-uv-0.12.21 python_with_uv
    link bin/{python3.12,uv} lib/python3.12/site-packages
    ;;
  python-sdk)
    # What Pulumi's own SDK for Python imports.
    once python-sdk-1 conda "$python" grpcio 'protobuf<7' dill semver pyyaml debugpy packaging typing_extensions \
      opentelemetry-sdk opentelemetry-exporter-otlp-proto-grpc
    ln -sfn "$dir/lib" "$bin/$tool"
    ;;
  python-large)
    once python-large-1 conda "$python" boto3 pandas scipy
    ln -sfn "$dir/lib" "$bin/$tool"
    ;;
  promtool)
    # conda-forge's prometheus package has the server alone.
    once prometheus-2.42.0 debian prometheus=2.42.0
    link usr/bin/promtool
    ;;
  *) die "hack/tools.sh knows no tool named $tool" ;;
  esac
done
