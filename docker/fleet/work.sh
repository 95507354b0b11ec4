#!/bin/sh
# Usage: work.sh NAME COMMAND [ARGUMENT...]
# Runs a command in a clone of `base` at $WORKSPACE. If it succeeds, its work is pushed as the checkpoint NAME.
set -eu
name=$1
shift

epochfs clone "$REMOTE" "$WORKSPACE" --from base
# A clone that vanishes before it is complete keeps the remote from freeing its data. Unmounting completes it.
trap 'epochfs unmount "$WORKSPACE"' EXIT

(cd "$WORKSPACE" && "$@")
epochfs checkpoint -w "$WORKSPACE" -s "$name"
epochfs push -w "$WORKSPACE" "$REMOTE" "$name"
