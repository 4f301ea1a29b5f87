# shellcheck shell=bash disable=SC2154
# A node as the host sees it: one process tree, in a cgroup of its own.

nodes() {
  local dir
  for dir in "$state"/nodes/*/; do
    if [[ -d $dir ]]; then basename "$dir"; fi
  done
}

# identity PID: tells a living process from any other that had or will have its PID.
identity() {
  local stat fields
  stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# living FILE: the PID of the process whose identity is in FILE. Fails if that is dead.
living() {
  local recorded
  recorded=$(cat "$1" 2>/dev/null) || return 1
  [[ -n $recorded && $(identity "${recorded%% *}") == "$recorded" ]] && echo "${recorded%% *}"
}

# init_pid NODE: the host's PID for the node's PID 1. Fails if that is dead, or is being killed.
init_pid() { living "$state/nodes/$1/init"; }

alive() { init_pid "$1" >/dev/null; }

# Prints the directory of this process's cgroup in each hierarchy.
own_cgroups() {
  local controllers path root
  while IFS=: read -r _ controllers path; do
    if [[ -n $controllers ]]; then
      root=$(findmnt -fno TARGET -t cgroup -O "$controllers") || continue
    else
      root=$(findmnt -fno TARGET -t cgroup2) || continue
    fi
    echo "$root${path%/}"
  done </proc/self/cgroup
}

# join_cgroups NODE: moves this shell one step down from where it is, so the caller's limits still hold.
# The runtime puts each container's cgroup beside or below the daemons', so that one tree holds all there is to remove.
join_cgroups() {
  local parent tree dir
  for parent in $(own_cgroups); do
    tree=$parent/stackjob-$1-$$
    echo "$tree" >>"$state/nodes/$1/cgroups"
    for dir in "$tree" "$tree/daemons"; do
      mkdir "$dir"
      # A version 1 cpuset admits no process until it is given CPUs and memory.
      if [[ -e $dir/cpuset.cpu_exclusive ]]; then
        cat "$parent/cpuset.cpus" >"$dir/cpuset.cpus"
        cat "$parent/cpuset.mems" >"$dir/cpuset.mems"
      fi
    done
    # At the default weight a whole node would count for as much as one thread of a compiler.
    if [[ -e $tree/cpu.shares ]]; then echo 8192 >"$tree/cpu.shares"; fi
    echo $BASHPID >"$tree/daemons/cgroup.procs"
  done
}

remove_cgroups() {
  local list=$state/nodes/$1/cgroups tree deadline=$((SECONDS + 60))
  [[ -e $list ]] || return 0
  while read -r tree; do
    # A cgroup is busy until the last of its processes is gone, which makes this the wait for them too.
    while [[ -d $tree ]] && ! find "$tree" -depth -type d -exec rmdir {} + 2>/dev/null; do
      ((SECONDS < deadline)) || die "node $1 has processes that outlive SIGKILL: see cgroup.procs under $tree"
      sleep 0.1
    done
  done <"$list"
}

# start_node NAME NUMBER
start_node() {
  local dir=$state/nodes/$1 launcher pid
  mkdir -p "$dir/log"
  (
    join_cgroups "$1"
    # Descriptor 3 is the forwarder's way back to the host's network. 9 is the caller's lock.
    exec setsid unshare --mount --net --uts --ipc --pid --fork --mount-proc --kill-child \
      "$repo/hack/node.sh" "$1" "$2" 3</proc/self/ns/net 9>&-
  ) </dev/null &>"$dir/log/node" &
  launcher=$!
  until pid=$(pgrep -P $launcher) && [[ ! /proc/$pid/ns/pid -ef /proc/self/ns/pid && -e /proc/$pid/ns/pid ]]; do
    identity $launcher >/dev/null || die "node $1 did not start: $(cat "$dir/log/node")"
    sleep 0.05
  done
  identity "$pid" >"$dir/init" || die "node $1 did not start: $(cat "$dir/log/node")"
}

# The death of a PID namespace's first process ends all the others, and with them go the node's mounts and network.
stop_node() {
  local dir=$state/nodes/$1 pid
  # That process itself goes last, so the node must stop counting as alive before the others fail.
  if [[ -e $dir/init ]]; then mv "$dir/init" "$dir/killed"; fi
  if pid=$(living "$dir/killed"); then kill -KILL "$pid"; fi
  remove_cgroups "$1"
  rm -rf "$dir"
}
