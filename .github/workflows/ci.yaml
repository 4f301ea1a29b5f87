name: CI

on:
  push:
    branches: [main]
  pull_request:
  # The release workflow runs this one first.
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  dockerfile:
    name: docker build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag stackjob .
      - run: docker run --rm stackjob version

  test:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        targets: [check unit, e2e]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade test builds past releases from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: Keep the tools between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/stackjob/tools
          key: tools-${{ matrix.targets }}-${{ hashFiles('hack/tools.sh') }}
      - name: Unpack the tools that come from Debian 12
        run: |
          cache=$HOME/.cache/stackjob
          mkdir -p "$cache"
          docker run --rm -v "$PWD:/src:ro" -v "$cache:$cache" -e "STACKJOB_CACHE=$cache" debian:12 /src/hack/tools.sh containerd etcd promtool
          sudo chown -R "$(id -u):$(id -g)" "$cache"

      - name: Run the checks and the unit tests
        if: matrix.targets != 'e2e'
        run: make check unit

      - name: Start kind
        if: matrix.targets == 'e2e'
        uses: helm/kind-action@v1
        with:
          cluster_name: kind
      - name: Run the end-to-end suite
        if: matrix.targets == 'e2e'
        env:
          E2E_KUBECONFIG: ${{ runner.temp }}/kubeconfig
          E2E_LOAD_IMAGE: kind load image-archive
        run: |
          kind get kubeconfig >"$E2E_KUBECONFIG"
          make e2e
