import { Clock, GitFork, Pin, RotateCcw } from 'lucide-preact';
import pLimit from 'p-limit';
import type { ComponentChildren, JSX } from 'preact';
import type { ChangePage } from '../../shapes.js';
import { get } from '../api.js';
import { session, snapshot, timeline } from '../feed.js';
import { Counts, Session, Spinner, Time } from '../parts.js';
import { useQuery } from '../query.js';
import { isRunning, LIVE, type Row } from '../rows.js';
import { dialog, isMounted, picking, placeOf } from '../state.js';
import { splitPath, visibleName } from '../text.js';
import { t } from '../words.js';
import { expanded, toggleMoments } from './moments.js';

/** Leaves the browser connections for what the user asks for. */
const fewAtOnce = pLimit(2);
const known = new Map<string, ChangePage>();

function Totals({ row }: { row: Row }): JSX.Element | null {
  const query = { from: row.base, to: row.id, session: row.session ?? session.value, limit: 0 };
  const [key, version] = [JSON.stringify(query), row.id === LIVE ? snapshot.value : undefined];
  const { data = known.get(key) } = useQuery(key, version, async (signal) => {
    const ask = (first: boolean): Promise<ChangePage> =>
      get('changes', { ...query, snapshot: version, first }, signal);
    // Counting at once would hold up the first rows of the list of files.
    const load = (): Promise<ChangePage> => ask(true).then((page) => (page.complete ? page : ask(false)));
    if (version) return load();
    if (!known.has(key)) known.set(key, await fewAtOnce(load));
    return known.get(key);
  });
  if (!data || data.fileCount === 0) return null;
  return data.added + data.removed > 0 ? <Counts {...data} /> : <span>{t().fileCount(data.fileCount)}</span>;
}

export function Tags({ row: { checkpoint, standing } }: { row: Row }): JSX.Element {
  const fork = checkpoint?.fork && checkpoint.fork !== timeline.value!.path && visibleName(checkpoint.fork);
  return (
    <>
      {checkpoint?.pinned && <Pin class="pinned" role="img" aria-label={t().pinned} />}
      {checkpoint?.cutShort && <span class="tag">{t().cutShort}</span>}
      {checkpoint?.refused && <span class="tag refused-tag">{t().refused}</span>}
      {checkpoint?.handoff && <span class="tag handoff-tag">{t().handoff}</span>}
      {fork && (
        <span class="tag fork" title={t().inFork(fork)}>
          <GitFork />
          {splitPath(fork)[1]}
        </span>
      )}
      {standing !== 'current' && !fork && <span class="tag">{t().standings[standing]}</span>}
    </>
  );
}

function Action({ row }: { row: Row }): JSX.Element | null {
  if (isRunning(row)) {
    return (
      <span class="running" role="status">
        <Spinner /> {t().running}
      </span>
    );
  }
  const place = placeOf(row);
  if (row.id === LIVE || picking.value || !isMounted(place)) return null;
  const onClick = (): void => void (dialog.value = { type: 'rewind', to: row, session: row.session, place });
  return (
    <button type="button" class="button rewind" tabIndex={-1} onClick={onClick}>
      <RotateCcw /> {t().rewind}
    </button>
  );
}

function Expand({ row }: { row: Row }): JSX.Element | null {
  if (!row.base || row.owner || picking.value) return null;
  return (
    <button
      {...{ type: 'button', class: 'button rewind expand', tabIndex: -1, title: t().moments }}
      aria-label={t().moments}
      aria-pressed={expanded.value?.key === row.key}
      onClick={(event) => (event.stopPropagation(), toggleMoments(row))}
    >
      <Clock />
    </button>
  );
}

export function RailRow({ row, children }: { row: Row; children: ComponentChildren }): JSX.Element {
  return (
    <div
      role="gridcell"
      class={`checkpoint ${row.standing} ${row.turn ? 'turn' : row.owner ? 'moment' : ''}`}
    >
      {children}
      <div class="lines">
        <div class="line">
          <span class="title" title={row.title}>
            {row.title}
          </span>
          <Tags row={row} />
          <Expand row={row} />
          <Action row={row} />
        </div>
        <div class="line meta">
          {row.time ? <Time time={row.time} /> : <span>{t().nowHint}</span>}
          {row.turn && <span>{t().turn(row.turn)}</span>}
          {row.session && !session.value && <Session id={row.session} />}
          <span class="grow" />
          {row.base && <Totals row={row} />}
        </div>
      </div>
    </div>
  );
}
