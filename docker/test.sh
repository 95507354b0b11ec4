#!/bin/sh
# Usage: test.sh docker|podman BASE_IMAGE [VITEST_ARGUMENTS]
# Builds an image of the working tree and runs `make test` in it.
set -eu
engine=$1 base=$2 args=${3-}
cd "$(dirname "$0")/.."

if ! command -v "$engine" >/dev/null; then
  echo "$engine is not installed. Install podman or Docker, or name one with ENGINE=." >&2
  exit 1
fi

# runc with cgroupfs also starts where there is no systemd, as in many virtual machines.
case $engine in
  *podman) if command -v runc >/dev/null; then engine="$engine --runtime runc --cgroup-manager cgroupfs"; fi ;;
esac

# The engines' default limits can exceed the caller's hard limits, and the container then fails to start.
limits='--ulimit nofile=4096:4096 --ulimit nproc=4096:4096'

$engine build $limits --network host --build-arg "BASE_IMAGE=$base" --file docker/Dockerfile --tag epochfs-test .

# npm runs inside the container, so it must trust the authorities that it trusts outside.
set --
if [ -n "${NODE_EXTRA_CA_CERTS-}" ]; then
  set -- --volume "$NODE_EXTRA_CA_CERTS:/etc/extra-ca.pem:ro" --env NODE_EXTRA_CA_CERTS=/etc/extra-ca.pem
fi

# The full-disk tests put a small ext4 image on a loop device.
for device in /dev/loop-control /dev/loop[0-9]*; do
  if [ -w "$device" ]; then set -- "$@" --device "$device"; fi
done

# /tmp is a volume so that the tests compare a mount with the host's filesystem, not with overlayfs.
# The tests of an ordinary user make a /dev/fuse node of their own, which podman does not allow by default.
exec $engine run --rm $limits --network host --volume /tmp \
  --device /dev/fuse --cap-add SYS_ADMIN --cap-add SYS_PTRACE --cap-add MKNOD --security-opt apparmor=unconfined \
  "$@" epochfs-test make test "ARGS=$args"
