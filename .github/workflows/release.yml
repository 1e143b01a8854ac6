# Pushing a tag vX.Y.Z builds the archives, and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo install --locked cargo-audit --version 0.22.1
      - run: cargo audit

  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal --target wasm32-wasip2 && rustup default 1.95.0
      - run: scripts/release
      - name: Run the archive's binary
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components=1
          "$RUNNER_TEMP/tfbox" check builtin:restapi
      - name: Check that the tag is its version
        if: github.ref_type == 'tag'
        run: test "$("$RUNNER_TEMP/tfbox" --version)" = "tfbox ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/

  publish:
    if: github.ref_type == 'tag'
    needs: [audit, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: cat ./*.sha256 >SHA256SUMS && sha256sum --check SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "tfbox $GITHUB_REF_NAME" --notes "See CHANGELOG.md." ./*.tar.gz ./*.sha256 SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
