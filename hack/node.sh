#!/usr/bin/env bash
# PID 1 of a node of the local cluster: node.sh NAME NUMBER. Node 0 runs the control plane too.
# hack/cluster.sh starts it in new namespaces, so its mounts and its network are its own.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/cluster/lib.sh
source "$repo/hack/cluster/lib.sh"
# shellcheck source=hack/cluster/control-plane.sh
source "$repo/hack/cluster/control-plane.sh"

(($$ == 1)) || die "this script is for hack/cluster.sh to run"
name=$1
number=$2
dir=$state/nodes/$name
PATH=$(<"$state/kubernetes"):$bin:$PATH

# The cluster is short of processor time before it is short of memory, so its daemons collect garbage less often.
daemon() { GOGC=300 "$@" &>"$dir/log/${1##*/}" & }

private_mounts() {
  mount --make-rshared /
  # Where both versions of cgroups are mounted, the runtime would put groups at the root of this one, outside the node's tree.
  if findmnt /sys/fs/cgroup/unified >/dev/null; then umount /sys/fs/cgroup/unified; fi
  mkdir -p "$dir"/var/{log,lib/stackjob}
  mount -t tmpfs tmpfs /run
  mount --bind "$dir/var/log" /var/log
  mount --bind "$dir/var/lib" /var/lib
  # A hostPath volume under this directory holds the same files on every node.
  mount --bind "$state/shared" /var/lib/stackjob
}

# The kubelet rewrites these settings of the whole machine unless they read as it likes them.
mask_sysctls() {
  local setting copy
  for setting in kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_maxbytes=25000000 \
    kernel/keys/root_maxkeys=1000000 vm/overcommit_memory=1 vm/panic_on_oom=0; do
    [[ -e /proc/sys/${setting%=*} ]] || continue
    copy=$(mktemp -p /run)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
}

# Test pods mostly wait, so many more fit than their requests say. The kubelet counts CPUs in sysfs.
overstate_cpus() {
  local system=/sys/devices/system cpu
  mount -t tmpfs tmpfs $system
  mkdir -p $system/cpu $system/node/node0/cpu{0..63}/topology
  echo 0-63 >$system/cpu/online
  for cpu in {0..63}; do
    echo "$cpu" >"$system/node/node0/cpu$cpu/topology/core_id"
    echo 0 >"$system/node/node0/cpu$cpu/topology/physical_package_id"
  done
}

network() {
  echo "$name" >/proc/sys/kernel/hostname
  ip link set lo up
  # Without an address of its own a bridge borrows a port's, and changes it as pods come and go.
  ip link add cni0 address "$(printf '02:00:0a:f4:%02x:01' "$number")" up type bridge
  ip address add "10.244.$number.1/16" dev cni0
  if ((number == 0)); then
    ip address add "$api_ip/32" dev cni0
  else
    until ip link set uplink up master cni0 2>/dev/null; do sleep 0.1; done
    ip route add "$api_ip" via "$first_node_ip"
  fi
}

render() {
  sed -e "s|@BIN@|$bin|g; s|@NUMBER@|$number|g; s|@PAUSE@|$(<"$state/pause")|g" \
    -e "s|@API_IP@|$api_ip|g; s|@FIRST_NODE_IP@|$first_node_ip|g" "$repo/hack/cluster/$1" >"$2/$1"
}

run_pods() {
  local taints=()
  ((number == 0)) || taints=(--register-with-taints "stackjob.io/e2e-spare=$name:NoSchedule")
  mkdir /run/cni
  render pods.conflist /run/cni
  render containerd.toml /run
  render kubelet.yaml /run
  daemon containerd --config /run/containerd.toml
  until ctr version &>/dev/null; do sleep 0.1; done
  daemon kubelet --config /run/kubelet.yaml --kubeconfig "$state/kubeconfig.inside" --node-ip "10.244.$number.1" "${taints[@]}"
}

main() {
  cd "$state"
  private_mounts
  mask_sysctls
  overstate_cpus
  network
  if ((number == 0)); then daemon ./forward "$api_ip:443" "$state/address"; fi
  exec 3<&-
  if ((number == 0)); then control_plane; fi
  run_pods
  # A node that lost a daemon ends, rather than linger half alive.
  wait -n || true
  die "a daemon of node $name exited"
}

main
