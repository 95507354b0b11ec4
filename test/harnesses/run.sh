#!/bin/sh
# Usage: run.sh [HARNESS…]
# Runs the tests of the real harnesses in a network namespace that has only loopback.
set -eu
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin:/sbin

# vitest looks for each word anywhere in a file's path, and would find pi in copilot.
for word; do
  shift
  [ ! -f "test/harnesses/$word.harness.ts" ] || word=test/harnesses/$word.harness.ts
  set -- "$@" "$word"
done

[ "$(id -u)" = 0 ] && as_root= || as_root='--map-root-user --mount'
exec unshare --net $as_root sh -c \
  'ip link set lo up && exec node_modules/.bin/vitest run --config test/harnesses/vitest.config.ts "$@"' sh "$@"
