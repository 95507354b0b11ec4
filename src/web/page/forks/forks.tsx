/** What each fork has changed, side by side. */
import { FileCheck, GitFork, GitMerge, Redo2, Trash2 } from 'lucide-preact';
import pLimit from 'p-limit';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { FileStat, TimelineDirectory } from '../../../api/results/index.js';
import type { ChangePage } from '../../shapes.js';
import { get } from '../api.js';
import { timeline } from '../feed.js';
import { Content, Notes } from '../files/content.js';
import { Path, Pill, Size } from '../files/row.js';
import { Totals } from '../files/totals.js';
import { ViewerFrame, ViewHeading } from '../frames.js';
import { List } from '../list.js';
import { Button, Empty, Failure, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { LIVE } from '../rows.js';
import { dialog, pane } from '../state.js';
import { splitPath, visibleName } from '../text.js';
import { t } from '../words.js';

const ROW_HEIGHT = 50;
/** The events are only of the page's own directory. */
const POLL_MS = 2000;

interface Compared {
  fork: TimelineDirectory;
  /** Missing for a fork that is not mounted, or whose start is gone. */
  page?: ChangePage;
  files: Map<string, FileStat>;
}

const fewAtOnce = pLimit(2);

function nameOf({ path }: TimelineDirectory): string {
  return splitPath(visibleName(path))[1];
}

async function load(fork: TimelineDirectory, signal: AbortSignal): Promise<Compared> {
  const { start: from, path, mounted } = fork;
  const page =
    from && mounted
      ? await fewAtOnce(() => get<ChangePage>('changes', { from, in: path }, signal))
      : undefined;
  return { fork, page, files: new Map(page?.files.map((file) => [file.path, file])) };
}

function Card({ fork, page }: Compared): JSX.Element {
  const disabled = !fork.mounted;
  return (
    <section class="card" aria-label={nameOf(fork)}>
      <h2 title={visibleName(fork.path)}>
        <GitFork /> {nameOf(fork)}
      </h2>
      <div class="line totals">
        {page ? (
          <Totals page={page} />
        ) : (
          <p class="muted">{disabled ? t().connection.unmounted : t().noForkStart}</p>
        )}
      </div>
      {page && page.matchCount > page.files.length && (
        <p class="muted">{t().firstListed(page.files.length)}</p>
      )}
      <div class="actions">
        <Button
          {...{ label: t().merge, icon: GitMerge, disabled }}
          onClick={() => (dialog.value = { type: 'merge', fork })}
        />
        <Button
          {...{ label: t().discard, icon: Trash2, disabled: disabled || fork.path === timeline.value!.path }}
          onClick={() => (dialog.value = { type: 'discard', fork })}
        />
        {fork.canRedo && (
          <Button
            {...{ label: t().redo, icon: Redo2, look: 'quiet', disabled }}
            onClick={() => (dialog.value = { type: 'redo', place: fork.path })}
          />
        )}
      </div>
    </section>
  );
}

function Column({ fork, page, files, path }: Compared & { path: string }): JSX.Element {
  const file = files.get(path);
  const isKnown = page?.matchCount === files.size;
  return (
    <section aria-label={nameOf(fork)}>
      <header class="bar">
        <strong class="grow">{nameOf(fork)}</strong>
        {file && [<Pill kind={file.kind} />, <Size file={file} />]}
      </header>
      {file ? (
        <>
          <Notes file={file} />
          <Content
            key={path}
            from={fork.start!}
            to={LIVE}
            place={fork.path}
            file={file}
            version={page!.state}
          />
        </>
      ) : (
        <p class="note">{isKnown ? t().unchangedHere : t().notListedHere}</p>
      )}
    </section>
  );
}

function Files({ all }: { all: Compared[] }): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const files = [...new Map(all.flatMap((one) => [...one.files])).values()].sort(
    (a, b) => Number(a.ignored) - Number(b.ignored) || (a.path < b.path ? -1 : 1),
  );
  if (files.length === 0) return <Empty icon={FileCheck} title={t().noChanges} />;
  const cursor = Math.max(
    files.findIndex(({ path }) => path === chosen),
    0,
  );
  const [{ path }, onMove] = [files[cursor]!, (i: number): void => setChosen(files[i]!.path)];
  return (
    <div class="changes">
      <section class="files">
        <List
          {...{
            label: t().files,
            count: files.length,
            rowHeight: ROW_HEIGHT,
            cursor,
            cursorKey: path,
            onMove,
          }}
          onOpen={(i) => (onMove(i), (pane.value = 'diff'))}
        >
          {(i) => (
            <div role="gridcell" class="file lines">
              <div class="line">
                <Path {...files[i]!} />
              </div>
              <div class="line">
                {all.map(
                  ({ fork, files: own }) =>
                    own.has(files[i]!.path) && <span class="tag fork">{nameOf(fork)}</span>,
                )}
              </div>
            </div>
          )}
        </List>
      </section>
      <ViewerFrame change={{ path }}>
        <div class="side-by-side">
          {all.map((one) => (
            <Column key={one.fork.path} {...one} path={path} />
          ))}
        </div>
      </ViewerFrame>
    </div>
  );
}

function Comparison({ forks }: { forks: TimelineDirectory[] }): JSX.Element {
  const paths = forks.map(({ path }) => path);
  const { data, error, reload } = useQuery(paths, forks, (signal) =>
    Promise.all(forks.map((fork) => load(fork, signal))),
  );
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), POLL_MS);
    return () => clearInterval(timer);
  }, [reload]);
  if (error) return <Failure error={error} retry={reload} />;
  if (!data) return <Waiting text={t().comparing} />;
  return (
    <>
      <div class="cards asked">
        {data.map((one) => (
          <Card key={one.fork.path} {...one} />
        ))}
      </div>
      <Files all={data} />
    </>
  );
}

export function Forks(): JSX.Element {
  const forks = timeline.value!.directories.filter(({ origin }) => origin !== null);
  return (
    <main>
      <ViewHeading title={t().forks} />
      {forks.length > 0 ? <Comparison forks={forks} /> : <Empty icon={GitFork} title={t().noForks} />}
    </main>
  );
}
