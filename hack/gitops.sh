#!/usr/bin/env bash
# Real Argo CD and Flux on the local cluster. They are processes of its first node, so they listen only in its network and end with it.
#
#   hack/gitops.sh up              start them unless they are running, and apply this checkout's deploy/components/argocd
#   hack/gitops.sh run COMMAND...  run a command in the cluster's network, such as git or argocd
#
# Their logs are in the directory gitops/ beside the cluster's kubeconfig.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/cluster/lib.sh
source "$repo/hack/cluster/lib.sh"
# shellcheck source=hack/cluster/process.sh
source "$repo/hack/cluster/process.sh"

dir=$state/gitops
node=$(init_pid "$first_node") || die "the local cluster is down: start it with hack/cluster.sh up"

kubectl() { "$bin/kubectl" --kubeconfig "$state/kubeconfig" --cache-dir "$state/kubectl" "$@"; }

# in_node [VARIABLE=VALUE...] COMMAND...: the environment is emptied, since a proxy of the machine cannot be reached from there.
in_node() {
  nsenter -t "$node" --mount --net --pid env -i -C "$PWD" PATH="$bin:$PATH" HOME="$dir" TMPDIR="$dir/tmp" GOGC=300 \
    KUBECONFIG="$state/kubeconfig.inside" ARGOCD_OPTS="--server $first_node_ip:8080 --plaintext" "$@"
}

# daemon NAME [VARIABLE=VALUE...] COMMAND...: the process joins the cgroups of the node's own daemons, and so shares their weight.
daemon() (
  while read -r tree; do echo $BASHPID >"$tree/daemons/cgroup.procs"; done <"$state/nodes/$first_node/cgroups"
  in_node setsid -f env "${@:2}" </dev/null &>"$dir/$1.log"
)

# argocd_daemon NAME KUBECONFIG ARGUMENT...
argocd_daemon() {
  daemon "$1" ARGOCD_BINARY_NAME="$1" KUBECONFIG="$2" ARGOCD_FAKE_IN_CLUSTER=true ARGOCD_GPG_ENABLED=false \
    ARGOCD_{SSH_DATA_PATH,TLS_DATA_PATH,GPG_DATA_PATH,PLUGINSOCKFILEPATH}="$dir/data" argocd --redis 127.0.0.1:6379 "${@:3}"
}

# The settings are those that Argo CD ships, with our component added as the manual says.
configure_argocd() {
  cp -rL "$bin/argocd-manifests/." "$dir/manifests"
  cat >"$dir/kustomization.yaml" <<YAML
namespace: argocd
resources:
  - manifests/base/config
  - manifests/base/server/argocd-server-sa.yaml
  - manifests/base/server/argocd-server-role.yaml
  - manifests/base/server/argocd-server-rolebinding.yaml
  - manifests/cluster-rbac/server
components: [$(realpath --relative-to "$dir" "$repo/deploy/components/argocd")]
YAML
  kubectl create namespace argocd --dry-run=client -o yaml | kubectl apply -f -
  kubectl apply -k "$dir"
}

start_argocd() {
  kubectl apply --server-side -k "$dir/manifests/crds"
  kubectl wait --for=condition=Established crd/{applications,appprojects}.argoproj.io
  kubectl -n argocd patch secret argocd-secret -p "{\"stringData\": {\"server.secretkey\": \"$(openssl rand -hex 24)\"}}"
  # The server has the rights that Argo CD ships for it, because they decide who may use the resource actions.
  sed "s/token: \".*\"/token: $(kubectl -n argocd create token argocd-server --duration 24h)/" "$state/kubeconfig.inside" >"$dir/server.kubeconfig"
  local client=(--namespace argocd --repo-server 127.0.0.1:8081 --repo-server-plaintext)
  daemon redis redis-server --bind 127.0.0.1 --save '' --dir "$dir/data"
  argocd_daemon argocd-repo-server /dev/null --address 127.0.0.1 --disable-tls
  argocd_daemon argocd-application-controller "$state/kubeconfig.inside" "${client[@]}"
  # It listens on every address of the node, because it calls itself on localhost and the specs come through the API server's proxy.
  argocd_daemon argocd-server "$dir/server.kubeconfig" "${client[@]}" --insecure --disable-auth
}

start_flux() {
  kubectl apply --server-side -f "$bin/source-controller-crds/" -f "$bin/kustomize-controller-crds/"
  kubectl wait --for=condition=Established crd/{gitrepositories.source,kustomizations.kustomize}.toolkit.fluxcd.io
  daemon source-controller source-controller --metrics-addr 0 --health-addr 127.0.0.1:9440 \
    --storage-path "$dir/artifacts" --storage-addr 127.0.0.1:9090 --storage-adv-addr "127.0.0.1:9090"
  daemon kustomize-controller kustomize-controller --metrics-addr 0 --health-addr 127.0.0.1:9441
}

up() {
  "$repo/hack/tools.sh" argocd flux
  mkdir -p "$dir"/{tmp,data,artifacts,manifests}
  configure_argocd >/dev/null
  [[ ! -e $dir/started ]] || return 0
  start_argocd >/dev/null
  start_flux >/dev/null
  touch "$dir/started"
}

case ${1:-}:$# in
up:1) up ;;
run:*) in_node "${@:2}" ;;
*) die "$(sed -n '2,7s/^# \?//p' "$0")" ;;
esac
