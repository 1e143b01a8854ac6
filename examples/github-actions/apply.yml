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

      # With an s3, gcs or azurerm backend the journal is beside the state, so a rerun on another
      # runner takes over what a killed one made. With any other, set `journal` in tfbox.toml.
      - run: tfbox init -input=false
      # A cancel is SIGINT, SIGTERM 7.5 s later, and SIGKILL 2.5 s after that. They go to the step's
      # shell alone, so `exec` is needed. A write on the wire gets 5 s for its reply.
      - run: exec tfbox apply -input=false -auto-approve
