# Gives each pull request a Stack of its own, and destroys it when the pull request is closed.
#
# It expects a runner that has kubectl, gh and stackjob, and a kubeconfig for the cluster.
name: pull-request

on:
  pull_request:
    types: [opened, reopened, synchronize]
  # GitHub does not send `pull_request` when a pull request with a conflict is closed.
  # This event is also sent for forks, and has the repository's secrets, so its job must never check the pull request out.
  pull_request_target:
    types: [closed]

permissions:
  contents: read
  pull-requests: write

concurrency: pull-request-${{ github.event.number }}

defaults:
  run:
    shell: bash

env:
  NUMBER: ${{ github.event.number }}
  STACK: pr-${{ github.event.number }}-app
  # Applied with the manifests, it gives this run of the workflow a verdict of its own.
  REQUEST: github-${{ github.run_id }}-${{ github.run_attempt }}

jobs:
  deploy:
    # A program runs with the Stack's credentials, so those of forks are left out.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: |
          sed -i "s/pr-0-/pr-$NUMBER-/" overlays/pull-request/kustomization.yaml
          kubectl kustomize overlays/pull-request |
            kubectl annotate --local -f - -o yaml "pulumi.com/reconciliation-request=$REQUEST" |
            kubectl apply -n previews -f -
      - run: stackjob wait "$STACK" -n previews --request "$REQUEST" --timeout 45m
      - if: ${{ !cancelled() }}
        run: stackjob diff "$STACK" -n previews -o markdown | gh pr comment "$NUMBER" --body-file -
        env:
          GH_TOKEN: ${{ github.token }}

  destroy:
    if: github.event_name == 'pull_request_target' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
      # The Stack goes first, since its destroy needs the rest.
      - run: |
          kubectl delete -n previews stack "$STACK" --ignore-not-found --wait=false
          stackjob wait "$STACK" -n previews --deleted --timeout 45m
          kubectl delete -n previews program,serviceaccount,configmap,secret,pvc -l "app.kubernetes.io/instance=$STACK"
