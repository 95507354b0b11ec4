/** The ways back: to a checkpoint, for one file, one turn or one hunk, and the redo of any of them. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { FileStat } from '../../../api/results/index.js';
import type { DiffPage, Preview } from '../../shapes.js';
import { get, toApiError } from '../api.js';
import { session as filter, timeline } from '../feed.js';
import { Button, Segments } from '../parts.js';
import { LIVE } from '../rows.js';
import { chosenKey, type DialogOf, notice } from '../state.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';
import { Confirm } from './confirm.js';
import type { Outlook } from './effects.js';

/** So that a harness can take its conversation back too. Only an origin given to `--frame-origin` can be the parent. */
function tellFramer(type: 'rewound' | 'redone', checkpoint: string | undefined): void {
  if (parent !== window) parent.postMessage({ type: `epochfs:${type}`, checkpoint }, '*');
}

/** The page's own directory has a banner for that. */
function announce(place: string | undefined): void {
  notice.value = place ? { text: t().wentBackIn(visibleName(place)), redoIn: place } : null;
}

async function unseenOf(
  { shown = LIVE, paths = [], place }: DialogOf<'rewind'>,
  signal: AbortSignal,
): Promise<FileStat[]> {
  if (shown === LIVE) return [];
  // A file's old name, or one that was removed, is in neither state.
  const changesAt = (path: string): Promise<FileStat[]> =>
    get<DiffPage>('diff', { from: shown, paths: [path], all: true, in: place }, signal).then(
      ({ files }) => files,
      (cause: unknown) =>
        toApiError(cause).code === 'PATH_NOT_FOUND' ? [] : Promise.reject(toApiError(cause)),
    );
  return (await Promise.all(paths.map(changesAt))).flat();
}

export function Rewind(rewind: DialogOf<'rewind'>): JSX.Element {
  const { to, paths, session, place } = rewind;
  const [ownOnly, setOwnOnly] = useState(Boolean(session) && session === filter.value);
  const target = timeline.value!.checkpoints.find(({ id }) => id === to.id);
  // The revert of a file takes back no whole turn. Seen from a checkpoint of no session, agents are not the "others".
  const amend = async (preview: Preview, signal: AbortSignal): Promise<Outlook> => ({
    ...preview,
    droppedTurns: paths ? [] : preview.droppedTurns,
    overwritten: target?.session || ownOnly ? preview.overwritten : preview.unattributed,
    unseen: (await unseenOf(rewind, signal)).filter(
      ({ sessions }) => !ownOnly || sessions?.includes(session!),
    ),
  });
  const onDone = (): void => {
    if (!paths && !place) tellFramer('rewound', to.id);
    announce(place);
  };
  const [title, label] = paths ? [t().revertTitle, t().revertFile] : [t().rewindTitle, t().rewind];
  const params = { ref: to.id, paths, session: ownOnly ? session : undefined };
  return (
    <Confirm action="rewind" {...{ params, place, title, label, amend, onDone }}>
      <p class="subject">
        {paths && <span class="muted">{t().revertHint} </span>}
        {to.title}
      </p>
      {session && (
        <Segments label={t().scope}>
          <Button label={t().everything} pressed={!ownOnly} onClick={() => setOwnOnly(false)} />
          <Button label={t().onlySession} pressed={ownOnly} onClick={() => setOwnOnly(true)} />
        </Segments>
      )}
    </Confirm>
  );
}

export function UndoTurn({ session, turn, title, place }: DialogOf<'undo'>): JSX.Element {
  return (
    <Confirm
      {...{ action: 'undo', params: { session, turn }, place, title: t().undoTitle, label: t().undoTurn }}
      onDone={() => announce(place)}
    >
      <p class="subject">{title}</p>
      <p class="muted">{t().undoHint}</p>
    </Confirm>
  );
}

export function UndoHunk({ params, lines, place }: DialogOf<'hunk'>): JSX.Element {
  return (
    <Confirm
      {...{ action: 'undo-hunk', params, place, title: t().undoHunkTitle, label: t().undoHunk }}
      onDone={() => announce(place)}
    >
      <pre class="hunk">
        {lines.map((line) => (
          <div class={{ '+': 'plus', '−': 'minus' }[line[0]!]}>{line}</div>
        ))}
      </pre>
    </Confirm>
  );
}

export function Redo({ place }: DialogOf<'redo'>): JSX.Element {
  const [target] = useState(timeline.value!.rewound?.from);
  const onDone = (): void => {
    if (!place) tellFramer('redone', target);
    [notice.value, chosenKey.value] = [{ text: t().redone }, null];
  };
  return <Confirm action="redo" params={{}} title={t().redoTitle} label={t().redo} {...{ place, onDone }} />;
}
