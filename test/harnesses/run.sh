#!/bin/sh
# Usage: run.sh [HARNESS…]
# Runs the tests of the real harnesses in a network namespace that has only loopback.
set -eu
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin:/sbin

[ "$(id -u)" = 0 ] && as_root= || as_root='--map-root-user --mount'
exec unshare --net $as_root sh -c \
  'ip link set lo up && exec node_modules/.bin/vitest run --config test/harnesses/vitest.config.ts "$@"' sh "$@"
