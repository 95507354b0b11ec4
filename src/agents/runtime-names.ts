/** Apart from the runtimes themselves, so that the command line can list them without loading any. */
export const RUNTIME_NAMES = [
  'claude-code',
  'codex',
  'gemini',
  'openclaw',
  'hermes',
  'dsh',
  'skill',
] as const;

export type RuntimeName = (typeof RUNTIME_NAMES)[number];
