#!/bin/bash
# Usage: digest.sh DIR [PATH_TO_LEAVE_OUT]
# Prints one hash of the names, types, modes, link targets and contents below DIR.
set -euo pipefail
export LC_ALL=C
cd "$1"
below=(. -mindepth 1 -path "./${2-.}" -prune -o)
{
  find "${below[@]}" -printf '%p %y %m %l\0' | sort -z
  find "${below[@]}" -type f -print0 | sort -z | xargs -0r sha1sum
} | sha1sum | cut -d' ' -f1
