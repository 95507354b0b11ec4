#!/bin/sh
# Usage: install.sh [HARNESS…]
# Installs the pinned harnesses under .harnesses/, each in a folder of its own. This step needs the network.
set -eu
tools=$(cd "$(dirname "$0")/../.." && pwd)/.harnesses

# from_npm HARNESS PACKAGE@VERSION [MORE FOR NPM…]
from_npm() {
  folder=$tools/$1 && shift
  [ "$(cat "$folder/pinned" 2>/dev/null)" != "$*" ] || return 0
  echo "Installing $1"
  mkdir -p "$folder"
  npm install --prefix "$folder" --save-exact --no-audit --no-fund "$@"
  echo "$*" >"$folder/pinned"
}

# on_node24 COMMAND…
on_node24() (
  if [ ! -x "$tools/node24/bin/node" ]; then
    command -v micromamba >/dev/null || { echo "$2 needs Node 24: install micromamba to get it" >&2 && exit 1; }
    micromamba create --yes --quiet --prefix "$tools/node24" --channel conda-forge nodejs=24.16.0
  fi
  PATH=$tools/node24/bin:$PATH
  "$@"
)

# npm takes minutes to work out dsh's peer packages, and then picks a Cordis on which it does not start.
dsh_packages() {
  printf '@deepseek-ai/dsh%s@0.1.0-rc.8 ' '' -anonymous-user-id -atomic-write -bash-local -code-runtime \
    -compaction -fs -invariants -output-retention -sandbox -scope -session-telemetry -session-title-llm \
    -shell -spill -subagent-in-process-driver -timeout -workflow
  printf '@deepseek-ai/cordis%s ' @4.0.1 -plugin-group@1.0.1 -plugin-hmr@1.0.16 -plugin-include@1.0.6 \
    -plugin-loader@1.0.2 -plugin-timer@1.1.3
}

[ $# -gt 0 ] || set -- claude-code codex copilot gemini opencode pi qwen openclaw dsh
for harness; do
  case $harness in
    claude-code) from_npm claude-code @anthropic-ai/claude-code@2.1.358 ;;
    codex) from_npm codex @openai/codex@0.177.3 ;;
    copilot) from_npm copilot @github/copilot@1.0.102 ;;
    gemini) from_npm gemini @google/gemini-cli@0.72.0 ;;
    opencode) from_npm opencode opencode-ai@1.19.5 ;;
    pi) on_node24 from_npm pi @earendil-works/pi-coding-agent@1.11.0 ;;
    qwen) on_node24 from_npm qwen @qwen-code/qwen-code@0.24.4 ;;
    openclaw) on_node24 from_npm openclaw openclaw@2026.9.6 ;;
    dsh) on_node24 from_npm dsh $(dsh_packages) --legacy-peer-deps ;;
    *) echo "there is no harness $harness" >&2 && exit 2 ;;
  esac
done
