/** Every kept version of one path, newest first, beside what the chosen one changed. */
import { FileClock, Search, Undo2, UserPen } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { FileVersion } from '../../../api/results/index.js';
import { get } from '../api.js';
import { snapshot } from '../feed.js';
import { Content, isAddressable, Notes } from '../files/content.js';
import { Pill } from '../files/row.js';
import { ViewerFrame, ViewHeading } from '../frames.js';
import { List } from '../list.js';
import { Button, Empty, Failure, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { epochOf } from '../rail/moments.js';
import { LIVE } from '../rows.js';
import { dialog, isMounted, pane, show } from '../state.js';
import { visibleName } from '../text.js';
import { exactTime, formatBytes, t } from '../words.js';
import { summaryOf, Who } from './author.js';
import { BlameLines } from './blame.js';

const ROW_HEIGHT = 50;

function VersionRow({ version: { author, change, time, standing } }: { version: FileVersion }): JSX.Element {
  return (
    <div role="gridcell" class="file lines">
      <div class="line">
        <span class="title" title={summaryOf(author)}>
          {summaryOf(author)}
        </span>
        {standing !== 'current' && <span class="tag">{t().standings[standing]}</span>}
        <Pill kind={change.kind} />
      </div>
      <div class="line meta">
        <time dateTime={time}>{exactTime(time)}</time> <Who author={author} />
      </div>
    </div>
  );
}

function Version({ version, place }: { version: FileVersion; place?: string }): JSX.Element {
  const { change, ref, previous, size, time } = version;
  const [blames, setBlames] = useState(false);
  const canBlame = change.type === 'file' && size !== null && isAddressable(change);
  const live = ref === LIVE ? snapshot.value : undefined;
  const to = { id: ref, title: t().version(exactTime(time)) };
  const bar = (
    <>
      {size !== null && change.type === 'file' && <span class="muted size">{formatBytes(size)}</span>}
      <span class="grow" />
      {canBlame && (
        <Button
          {...{ label: t().blame, icon: UserPen, look: 'quiet', pressed: blames }}
          onClick={() => setBlames(!blames)}
        />
      )}
      {size !== null && (
        <Button
          {...{ label: t().restoreVersion, icon: Undo2, look: 'shrinks' }}
          disabled={!isMounted(place) || ref === LIVE || !isAddressable(change)}
          onClick={() => (dialog.value = { type: 'rewind', to, paths: [change.path], place })}
        />
      )}
    </>
  );
  return (
    <ViewerFrame change={change} bar={bar}>
      <Notes file={change} />
      {blames && canBlame ? (
        <BlameLines path={change.path} at={ref} version={live} place={place} />
      ) : (
        <Content key={ref} from={previous ?? ref} to={ref} file={change} version={live} place={place} />
      )}
    </ViewerFrame>
  );
}

interface HistoryProps {
  path?: string;
  /** A REF for the state whose version is chosen first. */
  at?: string;
  place?: string;
}

function Versions({ path, at, place }: HistoryProps): JSX.Element {
  const [chosen, setChosen] = useState(at);
  const { data, error, reload } = useQuery(null, snapshot.value, async (signal) =>
    (await get<FileVersion[]>('file-log', { path, moments: true, in: place }, signal)).reverse(),
  );
  if (!data) return error ? <Failure error={error} retry={reload} /> : <Waiting />;
  // A REF may name a later state than the first that has the version.
  const found = data.findIndex(
    ({ ref, standing }) =>
      ref === chosen ||
      ((chosen ?? LIVE) === LIVE ? standing === 'current' : epochOf(ref) <= epochOf(chosen!)),
  );
  const cursor = Math.max(found, 0);
  const onMove = (i: number): void => setChosen(data[i]!.ref);
  return (
    <div class="changes">
      <section class="files">
        <header class="bar">
          <h2>{t().versionCount(data.length)}</h2>
        </header>
        <List
          {...{ label: t().versions, count: data.length, rowHeight: ROW_HEIGHT, cursor, onMove }}
          cursorKey={data[cursor]!.ref}
          onOpen={(i) => (onMove(i), (pane.value = 'diff'))}
        >
          {(i) => <VersionRow version={data[i]!} />}
        </List>
      </section>
      <Version version={data[cursor]!} place={place} />
    </div>
  );
}

export function FileHistory({ path, at, place }: HistoryProps): JSX.Element {
  const onSubmit = (form: HTMLFormElement): void =>
    show({ type: 'history', path: new FormData(form).get('path') as string, place });
  return (
    <main>
      <ViewHeading title={path ? t().historyOf(visibleName(path)) : t().fileHistory} />
      <form
        class="search asked"
        onSubmit={(event) => (event.preventDefault(), onSubmit(event.currentTarget))}
      >
        <Search />
        <input
          {...{ key: path, type: 'search', name: 'path', defaultValue: path, spellcheck: false }}
          {...{ placeholder: t().pathOfFile, 'aria-label': t().pathOfFile }}
          ref={(input) => void (path === undefined && input?.focus())}
        />
      </form>
      {path ? (
        <Versions key={[path, at, place].join()} {...{ path, at, place }} />
      ) : (
        <Empty icon={FileClock} title={t().fileHistory} hint={t().fileHistoryHint} />
      )}
    </main>
  );
}
