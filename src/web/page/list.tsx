import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';

const OVERSCAN = 4;

interface ListProps {
  label: string;
  count: number;
  rowHeight: number;
  /** The selected row, or -1. */
  cursor: number;
  /** The selected row is scrolled into view when this changes, and not when rows come above it. */
  cursorKey: unknown;
  /** By the arrow keys. */
  onMove: (index: number) => void;
  /** By a click or Enter. */
  onOpen: (index: number) => void;
  /** By the End key, for a list that goes on past `count`. */
  onEnd?: () => void;
  onScroll?: (first: number, end: number) => void;
  keyOf?: (index: number) => string;
  children: (index: number) => ComponentChildren;
}

function stepFor(key: string, page: number): number | undefined {
  const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page };
  return ({ ...steps, End: Infinity, Home: -Infinity } as Record<string, number>)[key];
}

/** A list of any length, of which only the rows in view exist. */
export function List(props: ListProps): JSX.Element {
  const { label, count, rowHeight, cursor, onMove, onOpen, onScroll, keyOf = String, children } = props;
  const [id, box] = [useId(), useRef<HTMLDivElement>(null)];
  const [[top, height], setView] = useState([0, 0]);
  const measure = (): void => setView([box.current!.scrollTop, box.current!.clientHeight]);
  const first = Math.max(Math.floor(top / rowHeight) - OVERSCAN, 0);
  const end = Math.min(Math.ceil((top + height) / rowHeight) + OVERSCAN, count);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(box.current!);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const { scrollTop, clientHeight } = box.current!;
    if (cursor >= 0 && clientHeight > 0)
      box.current!.scrollTop = Math.min(
        Math.max(scrollTop, (cursor + 1) * rowHeight - clientHeight),
        cursor * rowHeight,
      );
    measure();
  }, [props.cursorKey, height > 0]);
  // Rows that come above the selected one must not push what the user is reading out of view.
  const anchor = useRef({ key: props.cursorKey, cursor });
  useLayoutEffect(() => {
    const { key, cursor: was } = anchor.current;
    anchor.current = { key: props.cursorKey, cursor };
    if (key !== props.cursorKey || was < 0 || cursor < 0 || top === 0) return;
    box.current!.scrollTop = top + (cursor - was) * rowHeight;
    measure();
  }, [props.cursorKey, cursor]);
  useEffect(() => onScroll?.(first, end), [first, end, count]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== box.current || event.ctrlKey || event.metaKey || event.altKey || count === 0) return;
    if (event.key === 'Enter' && cursor >= 0) {
      event.preventDefault();
      return onOpen(cursor);
    }
    const step = stepFor(event.key, Math.floor(height / rowHeight));
    if (step === undefined) return;
    event.preventDefault();
    onMove(Math.min(Math.max(cursor + step, 0), count - 1));
    if (event.key === 'End') props.onEnd?.();
  };

  return (
    <div
      {...{ ref: box, class: 'list', role: 'grid', tabIndex: 0, onScroll: measure, onKeyDown }}
      aria-label={label}
      aria-rowcount={count}
      aria-activedescendant={cursor >= first && cursor < end ? `${id}-${cursor}` : undefined}
    >
      <div role="rowgroup" style={{ height: `${count * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}>
        {Array.from({ length: Math.max(end - first, 0) }, (_, i) => first + i).map((index) => (
          <div
            key={keyOf(index)}
            id={`${id}-${index}`}
            role="row"
            aria-rowindex={index + 1}
            aria-selected={index === cursor}
            style={{ height: `${rowHeight}px` }}
            onClick={() => onOpen(index)}
          >
            {children(index)}
          </div>
        ))}
      </div>
    </div>
  );
}
