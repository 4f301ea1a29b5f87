#!/usr/bin/env bash
# Runs the end-to-end suite on the cluster that E2E_KUBECONFIG names, or else on the local one.
# Arguments go to Ginkgo. A local cluster that this script starts, it also stops.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$repo"

if [[ -z ${E2E_KUBECONFIG:-} ]] && ! hack/cluster.sh status &>/dev/null; then
  trap 'hack/cluster.sh down' EXIT
  if ! hack/cluster.sh up; then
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
hack/tools.sh kubernetes containerd rclone gitea helm nodejs pnpm-package pulumi pulumi-kubernetes

# Specs mostly wait, so there are more processes than cores.
go tool ginkgo --procs "${E2E_PROCS:-6}" --timeout 90m --keep-going "$@" ./e2e/harness ./e2e
