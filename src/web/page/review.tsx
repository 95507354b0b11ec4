/** The selected row: what it is, what can be done with it, and what it changed. */
import {
  Bookmark,
  Clock,
  Flag,
  GitCompareArrows,
  GitFork,
  Pin,
  PinOff,
  RotateCcw,
  StepBack,
  Undo2,
} from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { TimelineEntry } from '../../api/results/index.js';
import { post } from './api.js';
import { reload, session, timeline } from './feed.js';
import { Changes } from './files/changes.js';
import { Back } from './frames.js';
import { HandoffPanel } from './handoff.js';
import { Button, Empty, Segments, Session, Spinner } from './parts.js';
import { expanded, toggleMoments } from './rail/moments.js';
import { Tags } from './rail/row.js';
import { isRunning, LIVE, type Row, titleOf } from './rows.js';
import { span } from './settings.js';
import {
  against,
  dialog,
  isMounted,
  pane,
  picking,
  placeOf,
  type Point,
  report,
  rows,
  startOf,
} from './state.js';
import { visibleName } from './text.js';
import { fullTime, t } from './words.js';

function pointAt(id: string): Point {
  const entry = timeline.value!.checkpoints.find((checkpoint) => checkpoint.id === id);
  const title = entry ? titleOf(entry) : rows.value.find((row) => row.owner && row.id === id)?.title;
  return { id, title: title ?? (id === LIVE ? t().now : t().sessionStart) };
}

function togglePin({ id, pinned }: TimelineEntry): void {
  post('pin', { ref: id, pinned: !pinned }).then(() => reload(), report);
}

function Actions({ row }: { row: Row }): JSX.Element | null {
  const { checkpoint, base, turn } = row;
  if (isRunning(row)) {
    return (
      <span class="running">
        <Spinner /> {t().running}
      </span>
    );
  }
  if (row.id === LIVE) return null;
  const place = placeOf(row);
  const disabled = !isMounted(place);
  const canUndo = row.standing === 'current' || row.standing === 'elsewhere';
  const rewindTo = (to: Point): void =>
    void (dialog.value = { type: 'rewind', to, session: row.session, place });
  const [label, icon] = checkpoint?.pinned ? [t().unpin, PinOff] : [t().pin, Pin];
  return (
    <div class="actions">
      {checkpoint ? (
        <Button {...{ label, icon, look: 'quiet' }} onClick={() => togglePin(checkpoint)} />
      ) : (
        <Button
          {...{ label: t().keepMoment, icon: Bookmark, look: 'shrinks', disabled }}
          onClick={() => (dialog.value = { type: 'checkpoint', at: row })}
        />
      )}
      <Button
        label={t().fork}
        icon={GitFork}
        look="shrinks"
        onClick={() => (dialog.value = { type: 'fork', from: row })}
      />
      {turn && base && (
        <Button
          {...{ label: t().rewindBefore, icon: StepBack, look: 'quiet', disabled }}
          onClick={() => rewindTo(pointAt(base))}
        />
      )}
      {turn && canUndo && (
        <Button
          {...{ label: t().undoTurn, icon: Undo2, disabled }}
          onClick={() =>
            (dialog.value = { type: 'undo', session: row.session!, turn, title: row.title, place })
          }
        />
      )}
      <Button
        {...{ label: t().rewind, icon: RotateCcw, look: 'primary', disabled }}
        onClick={() => rewindTo(row)}
      />
    </div>
  );
}

function Comparison({ row }: { row: Row }): JSX.Element {
  const other = against.value;
  const choose = (name: typeof span.value): void =>
    void ([span.value, against.value, picking.value] = [name, null, false]);
  const isOn = (name: string): boolean => !other && !picking.value && span.value === name;
  const inSession = row.checkpoint ? row.session : (row.session ?? timeline.value!.head?.session);
  const own = row.turn
    ? t().thisTurn
    : row.checkpoint
      ? t().thisCheckpoint
      : row.owner
        ? t().thisMoment
        : t().unsaved;
  const pick = (): void => {
    [picking.value, pane.value] = [true, 'rail'];
    requestAnimationFrame(() => document.querySelector<HTMLElement>('.rail .list')!.focus());
  };
  return (
    <Segments label={t().changes}>
      <Button
        label={inSession ? t().sinceSession : t().sinceFirst}
        pressed={isOn('session')}
        onClick={() => choose('session')}
      />
      <Button label={own} pressed={isOn('turn')} onClick={() => choose('turn')} />
      <Button
        label={other ? t().against(other.title) : t().compare}
        {...{
          icon: GitCompareArrows,
          look: 'compare',
          pressed: Boolean(other) || picking.value,
          onClick: pick,
        }}
      />
    </Segments>
  );
}

function Heading({ row }: { row: Row }): JSX.Element {
  return (
    <header class="heading">
      <Back to="rail" />
      <div class="lines">
        <h1 title={row.title}>{row.title}</h1>
        <div class="line meta">
          {row.session && <Session id={row.session} />}
          {row.turn && <span>{t().turn(row.turn)}</span>}
          {row.time && <time>{fullTime(row.time)}</time>}
          {row.checkpoint && <code>{visibleName(row.checkpoint.name)}</code>}
          <Tags row={row} />
        </div>
      </div>
      <Actions row={row} />
    </header>
  );
}

function Difference({ row }: { row: Row }): JSX.Element {
  const from = startOf(row);
  if (from === null || from === row.id)
    return <Empty icon={Flag} title={t().noChanges} hint={t().startHint} />;
  const range = {
    from: against.value ?? pointAt(from),
    to: row.id,
    session: session.value,
    place: placeOf(row),
  };
  return <Changes key={[from, row.key, session.value].join()} range={range} />;
}

function Refusals({ row }: { row: Row }): JSX.Element | null {
  const refused = row.checkpoint?.refused;
  if (!refused) return null;
  return (
    <details class="refusals">
      <summary>{t().refusedSummary(refused.length)}</summary>
      <ul>
        {refused.map(({ action, path }) => (
          <li>
            {t().refusedActions[action]} <code>{visibleName(path)}</code>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function Review({ row }: { row: Row }): JSX.Element {
  const [prefersFiles, setPrefersFiles] = useState(false);
  const isHandoff = Boolean(row.checkpoint?.handoff);
  const showsHandoff = isHandoff && !prefersFiles;
  return (
    <main>
      <Heading row={row} />
      <Refusals row={row} />
      <div class="bar comparison">
        {isHandoff && (
          <Segments label={t().handoff}>
            <Button label={t().handoff} pressed={showsHandoff} onClick={() => setPrefersFiles(false)} />
            <Button label={t().files} pressed={!showsHandoff} onClick={() => setPrefersFiles(true)} />
          </Segments>
        )}
        {!showsHandoff && <Comparison row={row} />}
        {row.base && !row.owner && (
          <Button
            {...{ label: t().moments, icon: Clock, look: 'quiet', pressed: expanded.value?.key === row.key }}
            onClick={() => (toggleMoments(row), (pane.value = 'rail'))}
          />
        )}
      </div>
      {showsHandoff ? <HandoffPanel id={row.id} place={placeOf(row)} /> : <Difference row={row} />}
    </main>
  );
}
