#!/usr/bin/env bash
# Writes every generated file. With --check, fails if that changes one.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$repo"

checksums() { git ls-files -co --exclude-standard -z -- apis deploy docs | sort -z | xargs -0 sha256sum 2>/dev/null || true; }

hack/tools.sh controller-gen
before=$(checksums)
"$bin/controller-gen" object paths=./apis/v1 paths=./apis/operations/v1 crd paths=./apis/... output:crd:dir=deploy/crds
go run ./hack/reference deploy/crds/pulumi.com_{stacks,programs}.yaml deploy/crds/stackjob.io_stackoperations.yaml >docs/reference.md
hack/chart.sh

if [[ ${1:-} == --check ]] && ! diff <(echo "$before") <(checksums) >&2; then
  die "These generated files were out of date. They are current now: commit them."
fi
