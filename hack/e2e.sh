#!/usr/bin/env bash
# Runs the end-to-end suite on the cluster that E2E_KUBECONFIG names, or else on the local one.
# Arguments go to Ginkgo. A local cluster that this script starts, it also stops.
#
#   hack/e2e.sh --focus drift
#   hack/e2e.sh --interop            the specs that need real Argo CD and Flux, which the suite leaves out
#   hack/e2e.sh --beside lint sim    the whole suite, and these targets of make while the suite leaves the processor idle
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$repo"

# Under the batch policy a process that wakes does not interrupt the one that is running. With dozens of them on two cores, that
# saves a tenth of the processor's time. The cluster and its pods inherit the policy. Only Linux has it.
if [[ $(uname -s) == Linux ]]; then chrt --batch --pid 0 $$; fi

beside=()
if [[ ${1:-} == --beside ]]; then beside=("${@:2}"); fi
disposable=

if [[ -z ${E2E_KUBECONFIG:-} ]] && ! hack/cluster.sh status &>/dev/null; then
  trap 'hack/cluster.sh down' EXIT
  disposable=true
  if ! hack/cluster.sh up; then
    for target in "${beside[@]}"; do make "$target"; done
    cat >&2 <<'TEXT'

################################################################################
  THE END-TO-END SUITE DID NOT RUN: the local cluster cannot start (see above).
  Nothing that depends on a kubelet or on Pulumi has been tested.
  To use kind instead, see docs/development.md.
################################################################################

TEXT
    [[ -z ${CI:-} ]]
    exit
  fi
fi

# Built here, because on a new machine they take longer than a spec may.
hack/tools.sh kubernetes etcd containerd rclone gitea oauth2-proxy helm nodejs pnpm-package python pulumi pulumi-kubernetes

# Specs mostly wait, so there are more processes than cores.
ginkgo() { go tool ginkgo --procs "${E2E_PROCS:-8}" --timeout 90m --keep-going "$@"; }

if [[ ${1:-} == --interop ]]; then
  [[ -z ${E2E_KUBECONFIG:-} ]] || die "Argo CD and Flux are started only on the local cluster: unset E2E_KUBECONFIG"
  hack/gitops.sh up
  E2E_DISPOSABLE=$disposable ginkgo --tags interop --label-filter interop "${@:2}" ./e2e
  exit
fi

if ((${#beside[@]} == 0)); then
  ginkgo "$@" ./e2e/harness ./e2e
  exit
fi

# The serial specs leave the processor mostly idle, so the targets and the harness's specs run beside them.
# The output of those is held back until the end.
serial_specs() (
  # This gives them all about the weight of the cluster, which would otherwise starve them. Only root may do it.
  renice -n -5 -p $BASHPID &>/dev/null || true
  outputs=$(mktemp -d) others=() failed=0
  for target in "${beside[@]}"; do
    make "$target" &>"$outputs/$target" &
    others+=($!)
  done
  ginkgo ./e2e/harness &>"$outputs/harness" &
  others+=($!)
  ginkgo --label-filter Serial ./e2e || failed=1
  for other in "${others[@]}"; do wait "$other" || failed=1; done
  cat "$outputs"/*
  rm -r "$outputs"
  exit $failed
)

status=0
serial_specs || status=1
E2E_DISPOSABLE=$disposable ginkgo --label-filter '!Serial' ./e2e || status=1
exit $status
