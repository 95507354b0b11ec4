/** Well-known formats of secrets. Where one is a special case of another, it comes first. */
const FORMATS: Record<string, RegExp> = {
  // Only what can be part of a key is taken, or a command could hide between the two lines.
  'private-key':
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\[rn])+(?:Proc-Type: [\w,]+|DEK-Info: [\w,-]+|[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]+(?=(?:\s|\\[rn])+-----END))){0,500}(?:(?:\s|\\[rn])*-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?/g,
  'anthropic-key': /(?<![A-Za-z0-9])sk-ant-[\w-]{16,}/g,
  'openai-key': /(?<![A-Za-z0-9])sk-[\w-]{20,}/g,
  'aws-access-key': /(?<![A-Z0-9])(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])/g,
  'github-token': /gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}/g,
  'gitlab-token': /glpat-[\w-]{20,}/g,
  'slack-token': /xox[abeoprs]-[A-Za-z0-9-]{10,}/g,
  'google-api-key': /AIza[\w-]{35}/g,
  'stripe-key': /(?<![A-Za-z0-9])[rs]k_(?:live|test)_[A-Za-z0-9]{16,}/g,
  'npm-token': /npm_[A-Za-z0-9]{36}/g,
  jwt: /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/g,
  'url-password': /(?<=:\/\/[\w.%-]{0,64}:)[\w.%+=!*~-]{1,256}(?=@)/g,
};

export function redact(text: string): string {
  return Object.entries(FORMATS).reduce(
    (rest, [kind, format]) => rest.replace(format, `[REDACTED:${kind}]`),
    text,
  );
}
