#!/bin/bash
# Mounts a scratch copy of this project, wrecks it, rolls it back, and proves it identical.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d -t epochfs-demo.XXXXXX)
project=$scratch/project
export EPOCHFS_HOME=$scratch/state GIT_CONFIG_GLOBAL=/dev/null

epochfs() { timeout --foreground 120 "$checkout/dist/bin/epochfs.cjs" "$@"; }
entries() { find "$project" -mindepth 1 | wc -l; }
# Git's index holds inode numbers, which mount and unmount translate, so its entries stand in for its bytes.
digest() { { bash "$checkout/bench/digest.sh" "$project" .git/index && git -C "$project" ls-files --stage; } | sha1sum | cut -d' ' -f1; }

clean_up() {
  if mountpoint -q "$project"; then
    epochfs unmount "$project" --forget >/dev/null || fusermount3 -uz "$project"
  fi
  rm -rf --one-file-system "$scratch"
}
trap clean_up EXIT

# Shows a command, runs it, and says how long the whole process took.
step() {
  printf '\n$ %s\n' "$*"
  local start=${EPOCHREALTIME//[.,]/}
  "$@"
  printf '  (%d ms)\n' $(((${EPOCHREALTIME//[.,]/} - start) / 1000))
}

prove_identical() {
  local now
  now=$(digest)
  if [[ $now != "$original" ]]; then
    echo "The tree differs $1: its digest is $now, not $original." >&2
    exit 1
  fi
  echo "Identical $1: $(entries) entries, digest $now."
}

mkdir "$project"
cp -a "$checkout"/{src,native,test,node_modules,package.json,.gitignore} "$project"
echo 'API_KEY=kept-nowhere-else' >"$project/.env"
echo .env >>"$project/.gitignore"
git -C "$project" init -q -b main
git -C "$project" add -A
git -C "$project" -c user.name=Demo -c user.email=demo@example.invalid commit -qm 'Start'
original=$(digest)
echo "A scratch copy of this project, with node_modules, .git and an ignored .env:"
echo "$(entries) entries, $(du -sh "$project" | cut -f1), digest $original."

step epochfs mount "$project"
step epochfs checkpoint -w "$project" before-the-agent
step find "$project" -mindepth 1 -delete
echo "Wrecked: $(entries) entries are left."
step epochfs rollback -w "$project" before-the-agent
prove_identical 'after the rollback'
step git -C "$project" fsck
step epochfs list -w "$project"
step epochfs unmount "$project" --forget
prove_identical 'as a plain directory again'
