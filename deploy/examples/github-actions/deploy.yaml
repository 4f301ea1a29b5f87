# Deploys main to dev, then plans prod and carries the plan out once a reviewer lets the last job start.
#
# It expects a runner that has kubectl, jq and stackjob, and a kubeconfig for the cluster.
# Give the environment `prod` required reviewers.
name: deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: deploy

defaults:
  run:
    shell: bash

env:
  # Applied with the manifests, it gives this run of the workflow a verdict of its own.
  REQUEST: github-${{ github.run_id }}-${{ github.run_attempt }}

jobs:
  dev:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: |
          kubectl kustomize overlays/dev |
            kubectl annotate --local -f - -o yaml "pulumi.com/reconciliation-request=$REQUEST" |
            kubectl apply -n dev -f -
      - run: stackjob wait dev-app -n dev --request "$REQUEST" --timeout 30m
      - if: ${{ !cancelled() }}
        run: stackjob diff dev-app -n dev -o markdown >>"$GITHUB_STEP_SUMMARY"

  plan:
    needs: dev
    runs-on: self-hosted
    outputs:
      id: ${{ steps.plan.outputs.id }}
    steps:
      - uses: actions/checkout@v4
      - run: |
          kubectl kustomize overlays/prod |
            kubectl annotate --local -f - -o yaml "pulumi.com/reconciliation-request=$REQUEST" |
            kubectl apply -n prod -f -
      - id: plan
        run: |
          # 3 is a plan that awaits approval. One without changes needs none, and has no id here.
          verdict=$(stackjob wait prod-app -n prod --request "$REQUEST" --timeout 30m -o json) || [ $? -eq 3 ]
          echo "id=$(jq -r '.plan // ""' <<<"$verdict")" >>"$GITHUB_OUTPUT"
      - if: ${{ !cancelled() }}
        run: stackjob diff prod-app -n prod -o markdown >>"$GITHUB_STEP_SUMMARY"

  prod:
    needs: plan
    if: needs.plan.outputs.id != ''
    runs-on: self-hosted
    environment: prod
    steps:
      # This fails if the plan that was reviewed is no longer the pending one.
      - run: stackjob approve prod-app "$PLAN" -n prod --wait --timeout 2h
        env:
          PLAN: ${{ needs.plan.outputs.id }}
      - if: ${{ !cancelled() }}
        run: stackjob diff prod-app -n prod -o markdown >>"$GITHUB_STEP_SUMMARY"
