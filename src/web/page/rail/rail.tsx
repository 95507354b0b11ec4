/** The checkpoints, newest first. Choosing one changes nothing on disk. */
import { computed } from '@preact/signals';
import { Clock, FileClock, GitFork, ListTree, Trash2, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { UsageChart } from '../dialogs/usage.js';
import { loadMore, reload, session, snapshot, timeline } from '../feed.js';
import { List } from '../list.js';
import { Button, sessionName } from '../parts.js';
import { useQuery } from '../query.js';
import { LIVE, type Row } from '../rows.js';
import { detail, railWidth } from '../settings.js';
import {
  choose,
  chosenKey,
  dialog,
  filterBy,
  notice,
  open,
  picking,
  report,
  rows,
  selected,
  show,
  view,
} from '../state.js';
import { visible } from '../text.js';
import { t } from '../words.js';
import { Graph, MAX_LANES, ROW_HEIGHT } from './graph.js';
import { layOut } from './lanes.js';
import { expanded, statesOf } from './moments.js';
import { RailRow } from './row.js';

const [MIN_WIDTH, MAX_WIDTH, WIDTH_STEP] = [240, 560, 20];
const LOAD_AHEAD = 50;

const drawings = computed(() => layOut(rows.value));
const lanes = computed(() =>
  Math.min(
    drawings.value.reduce((most, { lane }) => Math.max(most, lane + 1), 1),
    MAX_LANES,
  ),
);

function SessionFilter(): JSX.Element {
  const { sessions } = timeline.value!;
  const isListed = !session.value || sessions.some(({ id }) => id === session.value);
  return (
    <select
      aria-label={t().sessionFilter}
      value={session.value ?? ''}
      onChange={({ currentTarget }) => filterBy(currentTarget.value || undefined)}
    >
      <option value="">{t().allSessions}</option>
      {[...(isListed ? [] : [{ id: session.value!, message: null }]), ...sessions].map(({ id, message }) => (
        <option value={id}>
          {[sessionName(id), ...(message ? [visible(message).slice(0, 50)] : [])].join(' · ')}
        </option>
      ))}
    </select>
  );
}

function Resizer(): JSX.Element {
  const width = Number(railWidth.value);
  const resize = (to: number): void =>
    void (railWidth.value = String(Math.round(Math.min(Math.max(to, MIN_WIDTH), MAX_WIDTH))));
  return (
    <div
      {...{ class: 'resizer', role: 'separator', tabIndex: 0, 'aria-orientation': 'vertical' }}
      {...{
        'aria-label': t().resize,
        'aria-valuenow': width,
        'aria-valuemin': MIN_WIDTH,
        'aria-valuemax': MAX_WIDTH,
      }}
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={(event) =>
        event.currentTarget.hasPointerCapture(event.pointerId) && resize(event.clientX)
      }
      onKeyDown={({ key }) => resize(width + ({ ArrowLeft: -WIDTH_STEP, ArrowRight: WIDTH_STEP }[key] ?? 0))}
    />
  );
}

/** Keeps the moments of the open row current. */
function Moments({ row }: { row: Row }): null {
  const version = row.id === LIVE ? snapshot.value : row.id;
  const { data, error } = useQuery(row.key, version, (signal) => statesOf(row, rows.peek(), signal));
  useEffect(() => {
    if (error) report(error);
    else if (data?.length === 1 && row.id !== LIVE) notice.value = { text: t().noMoments };
    if (data && expanded.value?.key === row.key) expanded.value = { key: row.key, states: data };
  }, [data, error]);
  return null;
}

function Tools(): JSX.Element {
  return (
    <div class="tools">
      <Button
        label={t().goToTime}
        icon={Clock}
        look="plain"
        onClick={() => (dialog.value = { type: 'time' })}
      />
      <Button
        {...{
          label: t().fileHistory,
          icon: FileClock,
          look: 'plain',
          pressed: view.value?.type === 'history',
        }}
        onClick={() => show({ type: 'history' })}
      />
      <Button
        {...{ label: t().deletedFiles, icon: Trash2, look: 'plain', pressed: view.value?.type === 'deleted' }}
        onClick={() => show({ type: 'deleted' })}
      />
      {timeline.value!.directories.length > 1 && (
        <Button
          {...{ label: t().forks, icon: GitFork, look: 'plain', pressed: view.value?.type === 'forks' }}
          onClick={() => show({ type: 'forks' })}
        />
      )}
    </div>
  );
}

function Rows(): JSX.Element {
  const all = rows.value;
  const [candidate, setCandidate] = useState(-1);
  const cursor = picking.value && all[candidate] ? candidate : all.indexOf(selected.value!);
  const onMove = (i: number): void => void (picking.value ? setCandidate(i) : choose(rows.value[i]!.key));
  const onEnd = async (): Promise<void> => {
    const chosen = chosenKey.value;
    if (timeline.value!.next) await reload(Infinity);
    if (chosenKey.value === chosen) onMove(rows.value.length - 1);
  };
  return (
    <List
      {...{ label: t().checkpoints, count: all.length, rowHeight: ROW_HEIGHT, cursor, onMove }}
      cursorKey={all[cursor]?.key}
      keyOf={(i) => all[i]!.key}
      onEnd={() => void onEnd()}
      onOpen={(i) => (setCandidate(-1), open(all[i]!))}
      onScroll={(_, end) => end + LOAD_AHEAD > all.length && loadMore()}
    >
      {(i) => (
        <RailRow row={all[i]!}>
          <Graph row={all[i]!} drawing={drawings.value[i]!} lanes={lanes.value} />
        </RailRow>
      )}
    </List>
  );
}

export function Rail(): JSX.Element {
  const showsAll = detail.value === 'all';
  const opened = rows.value.find(({ key }) => key === expanded.value?.key);
  const stopPicking = (): void => void (picking.value = false);
  return (
    <nav class="rail" aria-label={t().checkpoints} onKeyDown={({ key }) => key === 'Escape' && stopPicking()}>
      <div class="bar">
        <SessionFilter />
        <Button
          {...{ label: t().showAll, icon: ListTree, look: 'quiet', pressed: showsAll }}
          onClick={() => (detail.value = showsAll ? 'turns' : 'all')}
        />
      </div>
      <Tools />
      {opened && <Moments row={opened} />}
      {picking.value && (
        <div class="banner" role="status">
          <span class="grow">{t().pickHint}</span>
          <Button label={t().cancel} icon={X} look="quiet" onClick={stopPicking} />
        </div>
      )}
      <Rows />
      <UsageChart />
      <Resizer />
    </nav>
  );
}
