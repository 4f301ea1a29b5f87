#!/usr/bin/env bash
# A real Kubernetes cluster that needs no Docker, no registry and no change to the system.
#
#   hack/cluster.sh up                   start it, unless it is running
#   hack/cluster.sh down                 end it and remove its state
#   hack/cluster.sh status               list its nodes; fails if it is down
#   hack/cluster.sh kubeconfig           print the path of its kubeconfig
#   hack/cluster.sh load ARCHIVE...      give the first node these images
#   hack/cluster.sh node-up NAME TAG...  add a node tainted stackjob.io/e2e-spare=NAME:NoSchedule, with these of the loaded images
#   hack/cluster.sh node-kill NAME       pull that node's plug; its Node object stays
#
# KUBERNETES_VERSION names another version than the one that hack/tools.sh pins.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/cluster/lib.sh
source "$repo/hack/cluster/lib.sh"
# shellcheck source=hack/cluster/process.sh
source "$repo/hack/cluster/process.sh"

kubectl() { "$bin/kubectl" --kubeconfig "$state/kubeconfig" --cache-dir "$state/kubectl" "$@"; }

need_root() { ((EUID == 0)) || die "the local cluster runs a kubelet, which needs root: repeat the command with sudo -E"; }

need_cluster() { alive "$first_node" || die "the local cluster is down: start it with hack/cluster.sh up"; }

prerequisites() {
  [[ $(uname -s) == Linux ]] || die "the local cluster needs Linux: elsewhere use kind (docs/development.md)"
  need_root
  need go "see https://go.dev/doc/install"
  need ip "apt-get install iproute2"
  need openssl "apt-get install openssl"
  need pgrep "apt-get install procps"
  for program in flock findmnt nsenter setsid unshare; do need $program "apt-get install util-linux"; done
}

lock() {
  mkdir -p "$cache"
  exec 9>"$state.lock"
  flock 9
}

# await NODE WHAT COMMAND...: repeats COMMAND until it succeeds, for as long as the node lives.
await() {
  local node=$1 what=$2 deadline=$((SECONDS + 180))
  shift 2
  until "$@" &>/dev/null; do
    if ! alive "$node" || ((SECONDS > deadline)); then
      tail -n 5 "$state/nodes/$node"/log/* >&2
      die "node $node gave up waiting for $what: its logs are in $state/nodes/$node/log"
    fi
    sleep 0.3
  done
}

ctr() {
  local node=$1
  shift
  nsenter -t "$(init_pid "$node")" -m -p "$bin/ctr" -n k8s.io "$@"
}

archive_tag() { tar -xOf "$1" manifest.json | sed -n 's/.*"RepoTags": *\["\([^"]*\)".*/\1/p'; }

# import ARCHIVE. Tags are taken to name content: one that the first node has is not loaded again.
import() {
  local tag
  tag=$(archive_tag "$1")
  [[ -n $tag ]] || die "$1 is not an archive of a tagged image, as docker save writes them"
  [[ -n $(ctr "$first_node" images list -q "name==$tag") ]] || ctr "$first_node" images import - <"$1" >/dev/null
}

node_ready() {
  local node=$1
  await "$node" containerd ctr "$node" --connect-timeout 1s version
  await "$node" "its kubelet" kubectl get --raw "/api/v1/nodes/$node/proxy/healthz"
  await "$node" "the Ready condition" kubectl wait "node/$node" --for=condition=Ready --timeout=5s
}

up() {
  prerequisites
  lock
  # The marker tells a cluster that came up from one whose `up` was interrupted.
  if alive "$first_node" && [[ -e $state/ready ]]; then return; fi
  teardown
  "$repo/hack/tools.sh" kubernetes etcd containerd 9>&-
  mkdir -p "$state/shared"
  chmod 700 "$state"
  # Nodes that join later run this version too, whichever one has been asked for since.
  dirname "$(readlink "$bin/kubelet")" >"$state/kubernetes"
  local pause
  go build -C "$repo" -buildvcs=false -o "$state/forward" ./hack/forward
  pause=$(go run -C "$repo" ./hack/image pause)
  echo "${pause%% *}" >"$state/pause"

  start_node "$first_node" 0
  await "$first_node" "the API server" kubectl get --raw /readyz
  node_ready "$first_node"
  import "${pause#* }"
  await "$first_node" "the controller manager" kubectl get serviceaccount default
  touch "$state/ready"
}

teardown() {
  local node
  for node in $(nodes); do stop_node "$node"; done
  rm -rf "$state"
}

down() {
  [[ -e $state ]] || return 0
  need_root
  lock
  teardown
}

status() {
  need_cluster
  kubectl get nodes
}

load() {
  need_root
  lock
  need_cluster
  local archive
  for archive; do import "$archive"; done
}

spare_name() {
  [[ $1 =~ ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$ ]] || die "'$1' cannot name a node: use up to 63 lower-case letters, digits and dashes"
  [[ $1 != "$first_node" ]] || die "$1 runs the control plane: name a spare node"
}

node_up() {
  local node=$1 number
  spare_name "$node"
  prerequisites
  lock
  need_cluster
  if ! alive "$node"; then
    stop_node "$node"
    # Numbers go round, so that a new node does not answer at the address of one that just died.
    number=$(($(cat "$state/last-number" 2>/dev/null || echo 0) % 250 + 1))
    echo $number >"$state/last-number"
    start_node "$node" $number
    nsenter -t "$(init_pid "$first_node")" -n \
      ip link add "spare$number" up master cni0 type veth peer name uplink netns "$(init_pid "$node")"
  fi
  node_ready "$node"
  ctr "$first_node" images export - "$(<"$state/pause")" "${@:2}" | ctr "$node" images import - >/dev/null
}

node_kill() {
  spare_name "$1"
  need_root
  stop_node "$1"
}

case ${1:-}:$# in
up:1 | down:1 | status:1) "$1" ;;
kubeconfig:1) echo "$state/kubeconfig" ;;
load:*) load "${@:2}" ;;
node-up:*) node_up "${2:-}" "${@:3}" ;;
node-kill:2) node_kill "$2" ;;
*) die "$(sed -n '2,10s/^# \?//p' "$0")" ;;
esac
