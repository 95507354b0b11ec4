/** Small pieces that several views share. */
import { CircleAlert, LoaderCircle, type LucideIcon, Search } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import type { GitHead } from '../../api/results/index.js';
import type { ApiError } from './api.js';
import { count } from './locales/count.js';
import { visible, visibleName } from './text.js';
import { fullTime, shortTime, t } from './words.js';

const BLOCKS = 5;
const LISTED = 200;
const HUES = [275, 195, 55, 330, 145, 240, 20, 100];

interface ButtonProps {
  label: string;
  icon?: LucideIcon;
  /** `quiet` shows only the icon. `shrinks` does so where room is short. */
  look?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick: () => void;
}

export function Button({ label, icon: Icon, look = '', pressed, ...rest }: ButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class={`button ${look}`}
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      {...rest}
    >
      {Icon && <Icon />}
      <span>{label}</span>
    </button>
  );
}

export function Segments({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="segments" role="group" aria-label={label}>
      {children}
    </div>
  );
}

export function Filter({ value, onInput }: { value: string; onInput: (text: string) => void }): JSX.Element {
  return (
    <label class="search">
      <Search />
      <input
        {...{ type: 'search', placeholder: t().filterFiles, 'aria-label': t().filterFiles, value }}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
      />
    </label>
  );
}

export function Time({ time }: { time: string }): JSX.Element {
  return (
    <time dateTime={time} title={fullTime(time)}>
      {shortTime(time)}
    </time>
  );
}

export function Spinner(): JSX.Element {
  return <LoaderCircle class="spinner" />;
}

export function Waiting({ text = t().loading }: { text?: string }): JSX.Element {
  return (
    <div class="waiting" role="status">
      <Spinner /> {text}
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  hint?: string | null;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, hint, children }: EmptyProps): JSX.Element {
  return (
    <div class="empty">
      <Icon />
      <strong>{title}</strong>
      {hint && <p>{hint}</p>}
      {children}
    </div>
  );
}

interface Explanation {
  title: string;
  hint: string;
  /** The server's own words, where the hint is a translation. */
  original?: string;
}

export function explain({ code, message, hint }: ApiError): Explanation {
  if (code === 'UNAUTHORIZED') return { title: t().expired, hint: t().expiredHint };
  if (code === 'OFFLINE') return { title: t().offline, hint: t().offlineHint };
  if (code === 'UNANSWERED') return { title: t().unanswered, hint: t().unansweredHint };
  const [original, translated] = [
    visible(hint ? `${message}; ${hint}` : message),
    t().fromServer(message, code),
  ];
  return {
    title: t().failed,
    ...(translated ? { hint: visible(translated), original } : { hint: original }),
  };
}

export function Original({ text }: { text: string | undefined }): JSX.Element | null {
  if (!text) return null;
  return (
    <details class="muted original">
      <summary>{t().original}</summary>
      <span lang="en">{text}</span>
    </details>
  );
}

export function Failure({ error, retry }: { error: ApiError; retry: () => void }): JSX.Element {
  return (
    <div class="failure" role="alert">
      <Empty icon={CircleAlert} {...explain(error)}>
        <Original text={explain(error).original} />
        {error.code !== 'UNAUTHORIZED' && <Button label={t().retry} onClick={retry} />}
      </Empty>
    </div>
  );
}

interface CalloutProps {
  tone: 'warning' | 'danger' | 'good';
  title: string;
  icon?: LucideIcon;
  children?: ComponentChildren;
}

export function Callout({ tone, title, icon: Icon = CircleAlert, children }: CalloutProps): JSX.Element {
  return (
    <section class={`callout ${tone}`} aria-label={title}>
      <Icon />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </section>
  );
}

/** Fewer than five lines fill a block each, and neither side is ever rounded away. */
function blocksOf(added: number, removed: number): string[] {
  const filled = Math.min(added + removed, BLOCKS);
  const share = Math.round((filled * added) / Math.max(added + removed, 1));
  const green = Math.min(Math.max(share, Math.sign(added)), filled - Math.sign(removed));
  return Array.from({ length: BLOCKS }, (_, i) => (i < green ? 'plus' : i < filled ? 'minus' : ''));
}

export function Counts({
  added,
  removed,
  bar,
  timedOut,
}: {
  added: number;
  removed: number;
  bar?: boolean;
  timedOut?: boolean;
}): JSX.Element {
  return (
    <span class="counts" title={timedOut ? t().roughCounts : undefined}>
      {timedOut && <span class="tag warning">{t().atMost}</span>}
      <span class={added ? 'plus' : ''}>+{count(added)}</span>{' '}
      <span class={removed ? 'minus' : ''}>−{count(removed)}</span>
      {bar && (
        <span class="blocks" aria-hidden="true">
          {blocksOf(added, removed).map((block) => (
            <i class={block} />
          ))}
        </span>
      )}
    </span>
  );
}

/** The first group of a UUID tells sessions apart. */
export function sessionName(id: string): string {
  return visibleName(id).replace(/([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i, '$1');
}

export function Session({ id }: { id: string | null }): JSX.Element {
  if (id === null) return <span class="session nobody">{t().noSession}</span>;
  const hash = [...id].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 65521, 0);
  return (
    <span class="session" title={visibleName(id)} style={{ '--hue': String(HUES[hash % HUES.length]) }}>
      {sessionName(id)}
    </span>
  );
}

interface ItemsProps<T> {
  items: T[];
  total?: number;
  render?: (item: T) => ComponentChildren;
}

export function Items<T>({ items, total = items.length, render }: ItemsProps<T>): JSX.Element {
  const shown = items.slice(0, LISTED);
  return (
    <ul class="items">
      {shown.map((item) => (
        <li>{render ? render(item) : <code>{visibleName(String(item))}</code>}</li>
      ))}
      {total > shown.length && <li class="muted">{t().andMore(total - shown.length)}</li>}
    </ul>
  );
}

export function Head({ head }: { head: GitHead | null }): JSX.Element {
  const text = head ? [head.branch, head.commit?.slice(0, 7)].filter(Boolean).join(' @ ') : t().noRepository;
  return <code>{visibleName(text)}</code>;
}
