# Publishes a tag such as v1.0.0: the image and the chart go to GitHub's registry, and the other files into a GitHub release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          # What is published is built from the source alone.
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Fetch the pinned tools
        run: hack/tools.sh kubernetes helm skopeo
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Build the files, and push the image and the chart
        run: |
          # A registry takes only lower-case names.
          make release IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}" VERSION="$GITHUB_REF_NAME" \
            ARGS="--push --homepage $GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Make the GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --prerelease=${{ contains(github.ref_name, '-') }} \
            --notes "Read the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md) before you upgrade."
