#!/bin/sh
# Prints the directory of a git that has reftables, if the system's has none and micromamba can install one.
# Without it, the tests that need one are skipped, and counted.
set -eu
git init -h 2>&1 | grep -q ref-format && exit
command -v micromamba >/dev/null || exit 0
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/epochfs-test-git
[ -x "$prefix/bin/git" ] || micromamba create -y -q -p "$prefix" -c conda-forge 'git>=2.45' >&2
echo "$prefix/bin"
