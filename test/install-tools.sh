#!/bin/sh
# Usage: install-tools.sh build|pack|demo|test|long|nodes|harnesses|bench
# Installs the Debian packages that a make target lacks, or prints the command when it may not.
set -eu
PATH=$PATH:/usr/sbin:/sbin

# Each entry is PROGRAM:PACKAGES.
build='cc:gcc,libc6-dev make:make'
case $(uname -m) in
  aarch64) cross='x86_64-linux-gnu-gcc:gcc-x86-64-linux-gnu,libc6-dev-amd64-cross' ;;
  *) cross='aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu,libc6-dev-arm64-cross' ;;
esac
demo="$build fusermount3:fuse3 git:git"
test="$demo $cross python3:python3 sqlite3:sqlite3 hg:mercurial rsync:rsync setfattr:attr setfacl:acl"
test="$test unshare:util-linux mount:mount ps:procps strace:strace stress-ng:stress-ng"
test="$test mkfs.ext4:e2fsprogs script:bsdutils tmux:tmux gio:libglib2.0-bin zsh:zsh fish:fish less:less"
test="$test virtualenv:virtualenv,python3-venv chromium-headless-shell:chromium-headless-shell"

# The benchmark runs without its optional tools, and names what it had to leave out.
optional=
case ${1-} in
  build) required=$build ;;
  pack) required="$build $cross" ;;
  demo) required=$demo ;;
  test) required=$test ;;
  long) required="$test cargo:cargo" ;;
  nodes) required="$demo $cross python3:python3" ;;
  harnesses) required="$demo python3:python3 unshare:util-linux ip:iproute2 tmux:tmux chromium:chromium" ;;
  bench) required="$demo python3:python3 openssl:openssl" optional='bindfs:bindfs fuse-overlayfs:fuse-overlayfs mergerfs:mergerfs mkfs.btrfs:btrfs-progs fio:fio' ;;
  *) echo "usage: $0 build|pack|demo|test|long|nodes|harnesses|bench" >&2 && exit 2 ;;
esac

require_node() {
  recent='const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b < 20015 ? 1 : 0)'
  command -v npm >/dev/null && node -e "$recent" && return
  echo 'epochfs needs Node.js 20.15 or later, with npm. Install it, then run make again.' >&2
  exit 1
}

require_micromamba() {
  command -v micromamba >/dev/null && return
  echo 'This target takes other versions of Node.js from conda-forge, with micromamba, which Debian lacks.' >&2
  echo 'Install it as https://mamba.readthedocs.io says, then run make again.' >&2
  exit 1
}

missing_packages() {
  for entry in $1; do
    command -v "${entry%%:*}" >/dev/null || printf ' %s' "${entry#*:}" | tr , ' '
  done
}

install_missing() {
  packages=$(missing_packages "$1")
  [ -n "$packages" ] || return 0
  sudo=
  [ "$(id -u)" = 0 ] || sudo='sudo '
  install="apt-get install -y --no-install-recommends$packages"
  if command -v apt-get >/dev/null && ${sudo:+sudo -n} true 2>/dev/null; then
    echo "Installing:$packages"
    # One unreachable source fails the update, yet the others may still have the packages.
    $sudo apt-get update -qq || true
    $sudo env DEBIAN_FRONTEND=noninteractive $install && return
  fi
  echo "Missing packages:$packages. On Debian or Ubuntu, run:" >&2
  echo "  ${sudo}apt-get update && $sudo$install" >&2
  return 1
}

require_node
[ "$1" != nodes ] || require_micromamba
install_missing "$required"
install_missing "$optional" || true
