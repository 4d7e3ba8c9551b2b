name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false # What is published should not depend on a cache that other workflows can write.
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          install-only: true
      - uses: ko-build/setup-ko@v0.9
      - uses: azure/setup-helm@v4
      - name: Log in to the registry
        run: |
          ko login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Build the archives, and publish the image and the chart
        run: |
          export OPGRADE_HOMEPAGE=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          export OPGRADE_DOWNLOADS=$OPGRADE_HOMEPAGE/releases/download
          goreleaser release --clean
          .ci/publish "$GITHUB_REF_NAME" "ghcr.io/${GITHUB_REPOSITORY,,}"
      - name: Publish the archives
        run: |
          case $GITHUB_REF_NAME in *-*) prerelease=true ;; *) prerelease=false ;; esac
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$prerelease" \
            dist/*.tar.gz dist/*.zip dist/*.tgz dist/checksums.txt dist/krew/opgrade.yaml
        env:
          GH_TOKEN: ${{ github.token }}
