#!/usr/bin/env bash
# Starts the local cluster, installs the operator and runs deploy/examples/demo.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$repo"

awaits_approval=3

step() { printf '\n== %s\n' "$*"; }

# load NAME: builds an image, gives it to the cluster and prints its tag.
load() {
  local built
  built=$(go run ./hack/image "$1")
  hack/cluster.sh load "${built#* }" >&2
  echo "${built%% *}"
}

# apply DIR IMAGE TAG: applies a kustomization with one image replaced, as a user's overlay would.
apply() {
  local overlay=$scratch/${1##*/}
  mkdir "$overlay"
  cat >"$overlay/kustomization.yaml" <<YAML
resources: [$(realpath --relative-to "$overlay" "$1")]
images: [{name: $2, newName: ${3%:*}, newTag: "${3##*:}"}]
YAML
  kubectl apply -k "$overlay"
}

step "Starting the cluster (the first time, this fetches and builds its tools)"
hack/cluster.sh up
KUBECONFIG=$(hack/cluster.sh kubeconfig)
export KUBECONFIG PATH=$bin:$PATH CGO_ENABLED=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step "Installing the operator"
apply deploy/default stackjob "$(load stackjob)"
go build -o "$bin/kubectl-stackjob" .
kubectl wait --for=condition=Established crd/stacks.pulumi.com crd/programs.pulumi.com
kubectl -n stackjob-system rollout status deployment/stackjob

step "Applying deploy/examples/demo"
pulumi=$(load pulumi)
files=$(dirname "$KUBECONFIG")/shared/demo
install -d -o 1000 -g 1000 "$files"
apply deploy/examples/demo pulumi-with-ledger "$pulumi"
kubectl stackjob wait -n demo hello --timeout 5m

step "The Job and its results"
run=$(kubectl -n demo get stack hello -o 'jsonpath={.status.lastUpdate.name}')
kubectl -n demo wait --for=condition=Complete "job/$run" --timeout 1m >/dev/null
kubectl -n demo get "stack/hello" "job/$run" "configmap/$run" secret/hello-outputs
echo
kubectl -n demo get configmap "$run" -o 'jsonpath={.data.summary\.md}{"\n"}{.data.outputs\.json}'

step "What it made: the demo's cloud is a directory, and each resource a file"
tail -v -n +1 "$files"/cloud/items/*

printf '\n'
step "A few more Stacks, in other states"
kubectl stackjob wait -n demo database --timeout 5m >/dev/null 2>&1 || [ $? = "$awaits_approval" ]
kubectl -n demo get stacks

cat <<TEXT

== Next
  export KUBECONFIG=$KUBECONFIG PATH=$bin:\$PATH
  kubectl stackjob ui                    prints the address of the page, where a plan awaits you
  kubectl -n demo edit stack hello       change the greeting, then: kubectl stackjob wait -n demo hello
  kubectl -n demo delete stacks --all    destroys the files
  make down                              stops the cluster
TEXT
