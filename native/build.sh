#!/bin/sh
# Compiles the addon into prebuilt/, against the headers that come with Node.
#   EPOCHFS_ADDONS     host (the default) is for this machine alone. all, which `npm pack` asks for, is for x64 and arm64.
#   CC                 the compiler for this machine
#   CC_X64, CC_ARM64   the cross compiler for the other processor
#   NODE_INCLUDE       Node's headers, if they are not beside the program
#
# No old sysroot is needed, because the sources call only what glibc 2.28 already had in its present form.
# `all` checks that in each result.
set -eu
cd "$(dirname "$0")"
OLDEST_GLIBC=2.28
HOST_ONLY='For a package that runs on this machine alone, run: EPOCHFS_ADDONS=host npm pack'

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Sets the compiler for processor $1, and the Debian packages that have it.
choose_compiler() {
  case $1 in
    "$host") compiler=${CC:-cc} packages='gcc libc6-dev' ;;
    x64) compiler=${CC_X64:-x86_64-linux-gnu-gcc} packages='gcc-x86-64-linux-gnu libc6-dev-amd64-cross' ;;
    arm64) compiler=${CC_ARM64:-aarch64-linux-gnu-gcc} packages='gcc-aarch64-linux-gnu libc6-dev-arm64-cross' ;;
  esac
}

require_compiler() {
  choose_compiler "$1"
  echo '#include <stdlib.h>' | $compiler -E - >/dev/null 2>&1 && return
  problem="The addon for $1 needs the C compiler $compiler, with its C library's headers."
  install="On Debian or Ubuntu, run: sudo apt-get install $packages"
  [ "$1" != "$host" ] || fail "$problem" "$install"
  fail "$problem" "$install" "$HOST_ONLY"
}

require_old_glibc() {
  # A name such as GLIBC_ABI_DT_RELR sorts after every number.
  newest=$(readelf --version-info "$2" | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -V | tail -n 1)
  [ -n "$newest" ] || fail "The addon for $1 was not linked against glibc." "$HOST_ONLY"
  printf '%s\n' "$newest" "GLIBC_$OLDEST_GLIBC" | sort -V -C ||
    fail "The addon for $1 needs $newest, so it would not load on glibc $OLDEST_GLIBC." "$HOST_ONLY"
}

compile() {
  choose_compiler "$1"
  # The pages of an arm64 kernel have 4, 16 or 64 KiB.
  pages=
  [ "$1" != arm64 ] || pages=-Wl,-z,max-page-size=65536
  $compiler -std=gnu11 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden $pages -I"$headers" -o "$2" ./*.c
}

about_node=$(node -p 'process.arch + " " + path.resolve(process.execPath, "../../include/node")')
host=${about_node%% *} headers=${NODE_INCLUDE:-${about_node#* }}
[ -f "$headers/node_api.h" ] ||
  fail "Node's headers are not in $headers. Install them (Debian: libnode-dev) or set NODE_INCLUDE."

addons=${EPOCHFS_ADDONS:-host}
case $addons in
  host) processors=$host ;;
  all) processors=$(printf '%s\n' "$host" x64 arm64 | sort -u) ;;
  *) fail "EPOCHFS_ADDONS is '$addons'. Set it to host or all." ;;
esac
for processor in $processors; do require_compiler "$processor"; done

mkdir -p prebuilt
drafts=$(mktemp -d prebuilt/.draft.XXXXXX)
trap 'rm -rf "$drafts"' EXIT
for processor in $processors; do
  compile "$processor" "$drafts/linux-$processor.node"
  [ "$addons" = host ] || require_old_glibc "$processor" "$drafts/linux-$processor.node"
done

# A running server has the old file mapped, so it is replaced, not overwritten. No addon of an earlier build stays.
find prebuilt -mindepth 1 -maxdepth 1 ! -name "linux-$host.node" ! -path "$drafts" -exec rm -rf {} +
mv "$drafts"/* prebuilt/
