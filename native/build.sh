#!/bin/sh
# Compiles the addon against the headers that come with Node. NODE_INCLUDE names them if they are elsewhere.
set -eu
cd "$(dirname "$0")"
headers=${NODE_INCLUDE:-$(node -p 'path.resolve(process.execPath, "../../include/node")')}
if [ ! -f "$headers/node_api.h" ]; then
  echo "Node's headers are not in $headers. Install them (Debian: libnode-dev) or set NODE_INCLUDE." >&2
  exit 1
fi
target=prebuilt/linux-$(node -p process.arch).node
mkdir -p prebuilt
# A running server has the old file mapped, so it is replaced, not overwritten.
${CC:-cc} -std=gnu11 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden -pthread -I"$headers" -o "$target.$$" ./*.c
mv "$target.$$" "$target"
