/** Keeps the address, the browser's history and the keyboard's focus in step with what is shown. */
import { effect } from '@preact/signals';
import { address } from './api.js';
import { session } from './feed.js';
import { fileFilter, pane } from './state.js';

const PANES = ['rail', 'files', 'diff'] as const;
const FOCUS_TARGETS = {
  rail: ['.rail .list'],
  files: ['.files .list', '.heading .narrow', '.rail .list'],
  diff: ['.content', '.files .list', '.heading .narrow', '.rail .list'],
};

/** How many panes deep the present entry of the history is. Null for one that the page did not make. */
function depth(): number | null {
  return history.state as number | null;
}

function writeAddress(at: number): void {
  history.replaceState(at, '', `#${address}`);
}

function rememberFilters(): void {
  for (const [name, { value }] of Object.entries({ session, filter: fileFilter })) {
    if (value) address.set(name, value);
    else address.delete(name);
  }
  writeAddress(depth() ?? 0);
}

/** Where one pane shows at a time, the browser's Back leads to the one before. A frame shares its parent's history, and leaves it alone. */
function followPanes(): void {
  const isNarrow = matchMedia('(width < 720px)');
  pane.subscribe((name) => {
    const wanted = PANES.indexOf(name);
    if (wanted < depth()!) history.go(wanted - depth()!);
    else if (isNarrow.matches && parent === window)
      for (let at = depth()! + 1; at <= wanted; at++) history.pushState(at, '');
  });
  addEventListener('popstate', () => {
    // Someone has entered an address that differs only in its fragment, as that of a new run on the same port does.
    if (depth() === null) return location.reload();
    writeAddress(depth()!);
    pane.value = PANES[depth()!]!;
  });
}

function isUsable(element: Element | null): element is HTMLElement {
  return (
    element !== null &&
    element !== document.body &&
    element.checkVisibility() &&
    !element.matches(':disabled')
  );
}

/** A narrow window hides the pane that had the focus, and a dialog may take away the button that opened it. */
function keepFocus(): void {
  let last: Element | null = null;
  const restore = (): void => {
    const { activeElement, body } = document;
    // A click beside everything leaves no focus, and is meant to.
    if (!last || isUsable(activeElement) || (activeElement === body && isUsable(last))) return;
    const selectors = document.querySelector('dialog[open]')
      ? ['dialog input', 'dialog footer button:enabled']
      : FOCUS_TARGETS[pane.peek()];
    selectors
      .map((selector) => document.querySelector(selector))
      .find(isUsable)
      ?.focus();
  };
  addEventListener('focusin', ({ target }) => (last = target as Element));
  new MutationObserver(() => requestAnimationFrame(restore)).observe(document.body, {
    ...{ childList: true, subtree: true },
    attributeFilter: ['disabled', 'data-pane'],
  });
}

export function navigate(): void {
  effect(rememberFilters);
  followPanes();
  keepFocus();
}
