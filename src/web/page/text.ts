/** Makes characters visible that would hide or reorder what stands around them. Tabs and newlines stay. */
export function visible(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\ufeff]/gu, (character) => {
    const code = character.charCodeAt(0);
    if (code < 32) return String.fromCharCode(0x2400 + code);
    return `⟨U+${code.toString(16).toUpperCase().padStart(4, '0')}⟩`;
  });
}

/** For a name, in which a tab or a newline is a surprise too. */
export function visibleName(name: string): string {
  return visible(name).replaceAll('\n', '␊').replaceAll('\t', '␉');
}

export function splitPath(path: string): [directory: string, name: string] {
  const at = path.lastIndexOf('/') + 1;
  return [path.slice(0, at), path.slice(at)];
}

export function extensionOf(path: string): string {
  return splitPath(path)[1].split('.').at(-1)!.toLowerCase();
}
