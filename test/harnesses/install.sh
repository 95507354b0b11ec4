#!/bin/sh
# Usage: install.sh [HARNESS…]
# Installs the pinned harnesses under .harnesses/, each in a folder of its own. This step needs the network.
set -eu
tools=$(cd "$(dirname "$0")/../.." && pwd)/.harnesses

# from_npm HARNESS PACKAGE@VERSION
from_npm() {
  [ "$(cat "$tools/$1/pinned" 2>/dev/null)" != "$2" ] || return 0
  echo "Installing $2"
  mkdir -p "$tools/$1"
  npm install --prefix "$tools/$1" --save-exact --no-audit --no-fund "$2"
  echo "$2" >"$tools/$1/pinned"
}

[ $# -gt 0 ] || set -- claude-code codex gemini
for harness; do
  case $harness in
    claude-code) from_npm claude-code @anthropic-ai/claude-code@2.1.358 ;;
    codex) from_npm codex @openai/codex@0.177.3 ;;
    gemini) from_npm gemini @google/gemini-cli@0.72.0 ;;
    *) echo "there is no harness $harness" >&2 && exit 2 ;;
  esac
done
