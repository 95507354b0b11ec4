#!/bin/sh
# Usage: merge.sh ARCHIVE NAME...
# Merges the named checkpoints into a clone of `base` at $WORKSPACE, and stops at a conflict.
# The result is pushed as the checkpoint `merged`, and written to a tar archive.
set -eu
archive=$1
shift

epochfs clone "$REMOTE" "$WORKSPACE" --from base
trap 'epochfs unmount "$WORKSPACE"' EXIT

for name in "$@"; do
  epochfs merge -w "$WORKSPACE" "$name"
done
epochfs checkpoint -w "$WORKSPACE" -s merged
epochfs push -w "$WORKSPACE" "$REMOTE" merged
epochfs export -w "$WORKSPACE" merged "$archive"
