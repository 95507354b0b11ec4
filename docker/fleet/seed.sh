#!/bin/sh
# Usage: seed.sh PROJECT
# Copies a project to $WORKSPACE, and pushes it to $REMOTE as the checkpoint `base`.
set -eu

mkdir -p "$WORKSPACE"
cp -R --preserve=mode,timestamps,links "$1/." "$WORKSPACE"
epochfs mount "$WORKSPACE"
trap 'epochfs unmount "$WORKSPACE"' EXIT

epochfs checkpoint -w "$WORKSPACE" -s base
epochfs push -w "$WORKSPACE" "$REMOTE" base
