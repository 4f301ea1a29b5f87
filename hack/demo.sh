#!/usr/bin/env bash
# Starts the local cluster, installs the operator and runs deploy/examples/demo.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$repo"

awaits_approval=3

variables=$(hack/install.sh pulumi)
eval "$variables"

step "Applying deploy/examples/demo"
files=$(dirname "$KUBECONFIG")/shared/demo
install -d -o 1000 -g 1000 "$files"
kubectl apply -k deploy/examples/demo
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
  $variables
  kubectl stackjob ui                    prints the address of the page, where a plan awaits you
  kubectl -n demo edit stack hello       change the greeting, then: kubectl stackjob wait -n demo hello
  kubectl -n demo delete stacks --all    destroys the files
  make down                              stops the cluster
TEXT
