# Copy this to .github/workflows/, and set the variables TFBOX_URL and TFBOX_SHA256 to a release
# archive's address and checksum.
name: apply
on:
  push:
    branches: [main]
concurrency: apply
permissions:
  contents: read

jobs:
  apply:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      TFBOX_ENGINE: tofu
      # Under the job's own limit, so that state is saved in time.
      TFBOX_RUN_TIMEOUT: 50m
    steps:
      - uses: actions/checkout@v4
      - uses: opentofu/setup-opentofu@v1
        with:
          # The wrapper doesn't pass signals on.
          tofu_wrapper: false
      - name: Install tfbox
        env:
          URL: ${{ vars.TFBOX_URL }}
          SHA256: ${{ vars.TFBOX_SHA256 }}
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output tfbox.tar.gz "$URL"
          echo "$SHA256  tfbox.tar.gz" | sha256sum --check
          mkdir tfbox && tar -xzf tfbox.tar.gz -C tfbox --strip-components=1
          echo "$PWD/tfbox" >>"$GITHUB_PATH"

      # The journal lets the next run take over what a cancelled one made. It is as sensitive as
      # state, and any workflow in the repository can read a cache: in a public one, keep it elsewhere.
      - uses: actions/cache/restore@v4
        with:
          path: ~/.local/state/tfbox/journal
          key: journal-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: journal-
      - run: tfbox init -input=false
      # A cancel is SIGINT, SIGTERM 7.5 s later, and SIGKILL 2.5 s after that. They go to the step's
      # shell alone, so `exec` is needed. tfbox takes at most the 1 s grace, and 2 s to read state.
      - run: exec tfbox apply -input=false -auto-approve
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: ~/.local/state/tfbox/journal
          key: journal-${{ github.run_id }}-${{ github.run_attempt }}
