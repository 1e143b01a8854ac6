#!/bin/sh
# Written by `tfbox mirror`. Runs this provider in tfbox's sandbox, as tfbox.toml says.
tfbox=${TFBOX_BIN:-tfbox}
if ! command -v "$tfbox" >/dev/null; then
  echo "tfbox: @SOURCE@ runs only in tfbox, and $tfbox was not found. Put tfbox on PATH, or set TFBOX_BIN to its path."
  exit 1
fi
exec "$tfbox" mirror-plugin @SOURCE@
