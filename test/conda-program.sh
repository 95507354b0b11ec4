#!/bin/sh
# Usage: conda-program.sh PROGRAM PACKAGE
# Prints the path of a program that Debian lacks, which micromamba installs from conda-forge if need be.
# With neither it prints nothing, and whatever needs the program is skipped, and counted.
set -eu
command -v "$1" && exit
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/epochfs-test-$1
if [ ! -x "$prefix/bin/$1" ]; then
  command -v micromamba >/dev/null || exit 0
  micromamba create -y -q -p "$prefix" -c conda-forge "$2" >&2
fi
echo "$prefix/bin/$1"
