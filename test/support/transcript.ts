import type { Sandbox } from './sandbox.js';

/** Replaces what differs from run to run. A timestamp keeps its width, so that tables stay aligned. */
function normalized(box: Sandbox, text: string): string {
  return text
    .replaceAll(box.dir, '$W')
    .replaceAll(box.tmp, '$T')
    .replaceAll(box.home, '$EPOCHFS_HOME')
    .replace(/ws-[0-9a-f]{6}/g, 'ws-xxxxxx')
    .replace(/\d{8}T\d{6}\.\d{3}/g, 'YYYYMMDDThhmmss.sss')
    .replace(/\d{4}-\d\d-\d\d \d\d:\d\d:\d\d/g, 'YYYY-MM-DD hh:mm:ss')
    .replace(/pid \d+/g, 'pid N');
}

/** Runs the lines in one shell, and shows each with its output and with its exit code unless that is 0. */
export async function transcript(box: Sandbox, lines: string, cwd = box.dir): Promise<string> {
  const script = `set +e
    while read -r line; do
      printf '$ %s\\n' "$line"
      eval "$line" </dev/null 2>&1 || echo "[exit $?]"
    done <<<"$LINES_TO_RUN"`;
  return `\n${normalized(box, await box.sh(script, { cwd, env: { LINES_TO_RUN: lines.trim() } }))}`;
}

/** Runs a bash script at a terminal, and returns all that the terminal received. */
export function atTerminal(box: Sandbox, script: string): Promise<string> {
  const env = { SHELL: '/bin/bash', TERM: 'xterm', PAGER: '', SCRIPT: `set -e; ${script}` };
  return box.sh('script -qec "$SCRIPT" /dev/null', { cwd: box.tmp, env });
}
