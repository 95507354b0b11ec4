#!/bin/bash
# Usage: base.sh docker|podman IMAGE
# Makes a base image where none can be pulled: a minimal Debian, with the caller's Node.js and npm.
# Needs root and debootstrap. DEBIAN_SUITE and DEBIAN_MIRROR override the defaults.
set -euo pipefail
engine=$1 image=$2

if [[ $EUID != 0 ]] || ! command -v debootstrap >/dev/null; then
  echo 'Making a base image needs root and debootstrap (apt-get install debootstrap).' >&2
  exit 1
fi

root=$(mktemp -d /var/tmp/epochfs-base.XXXXXX)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase --include=ca-certificates,libatomic1 "${DEBIAN_SUITE:-bookworm}" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
rm -f "$root"/var/cache/apt/archives/*.deb

prefix=$(node -p 'path.resolve(process.execPath, "../..")')
tar -C "$prefix" -c bin/node bin/npm bin/npx include/node lib/node_modules/npm | tar -C "$root/usr/local" -x

tar -C "$root" -c . | "$engine" import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' - "$image"
