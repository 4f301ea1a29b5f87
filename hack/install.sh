#!/usr/bin/env bash
# Starts the local cluster, and installs the operator and the kubectl plugin. It prints the variables by which a shell uses them.
# The argument names the image that takes the place of pulumi/pulumi, which this cluster cannot pull.
#
#   eval "$(hack/install.sh pulumi-kubernetes)"
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$repo"
exec 3>&1 >&2

# load NAME: builds an image, gives it to the cluster and prints its tag.
load() {
  local built
  built=$(go run ./hack/image "$1") && hack/cluster.sh load "${built#* }" >&2 && echo "${built%% *}"
}

step "Starting the cluster (the first time, this fetches and builds its tools)"
hack/cluster.sh up 3>&-
KUBECONFIG=$(hack/cluster.sh kubeconfig)
export KUBECONFIG PATH=$bin:$PATH CGO_ENABLED=0

step "Installing the operator"
operator=$(load stackjob)
pulumi=$(load "$1")
overlay=$(mktemp -d)
trap 'rm -rf "$overlay"' EXIT
cat >"$overlay/kustomization.yaml" <<YAML
resources: [$(realpath --relative-to "$overlay" deploy/default)]
images: [{name: stackjob, newName: ${operator%:*}, newTag: "${operator##*:}"}]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--default-image=$pulumi"}
YAML
kubectl apply -k "$overlay"
go build -o "$bin/kubectl-stackjob" .
kubectl wait --for=condition=Established crd/stacks.pulumi.com crd/programs.pulumi.com
kubectl -n stackjob-system rollout status deployment/stackjob

# The cluster provisions no volumes, so one is made for the next claim. Nodes see shared/ as /var/lib/stackjob.
volume=$(mktemp -d "$(dirname "$KUBECONFIG")/shared/volume-XXXXXX")
chown 1000:1000 "$volume"
kubectl create -f - <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {generateName: spare-}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /var/lib/stackjob/${volume##*/}}
YAML

echo "export KUBECONFIG=${KUBECONFIG@Q} PATH=${bin@Q}:\$PATH" >&3
