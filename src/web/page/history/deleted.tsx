/** The files and directories that have gone, newest first, and the way to bring one back. */
import { ArchiveRestore, FileCheck, FileClock, Search } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { DeletedPath, Recovered } from '../../../api/results/index.js';
import { get, post } from '../api.js';
import { snapshot, timeline } from '../feed.js';
import { Content } from '../files/content.js';
import { Path } from '../files/row.js';
import { ViewerFrame, ViewHeading } from '../frames.js';
import { List } from '../list.js';
import { Button, Empty, Failure, Filter, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { notice, pane, report, show } from '../state.js';
import { visibleName } from '../text.js';
import { exactTime, formatBytes, t } from '../words.js';
import { summaryOf, Who } from './author.js';

const ROW_HEIGHT = 50;

function DeletedRow({ gone: { path, type, size, time, author } }: { gone: DeletedPath }): JSX.Element {
  return (
    <div role="gridcell" class="file lines" title={visibleName(path)}>
      <div class="line">
        <Path path={path} type={type} />
        {size !== null && <span class="meta">{formatBytes(size)}</span>}
      </div>
      <div class="line meta">
        <time dateTime={time}>{exactTime(time)}</time>
        {author?.session ? (
          <Who author={author} />
        ) : (
          <span>{author ? summaryOf(author) : t().byRollback}</span>
        )}
      </div>
    </div>
  );
}

async function recover(path: string): Promise<void> {
  const { type, files } = await post<Recovered>('recover', { path });
  const name = visibleName(path);
  notice.value = { text: type === 'directory' ? t().recoveredFiles(name, files) : t().recovered(name) };
}

function Gone({ gone: { path, type, ref, author } }: { gone: DeletedPath }): JSX.Element {
  const change = { kind: 'removed', path, type } as const;
  const bar = (
    <>
      <span class="grow" />
      <Button
        {...{ label: t().fileHistory, icon: FileClock, look: 'quiet' }}
        onClick={() => show({ type: 'history', path })}
      />
      <Button
        {...{ label: t().recover, icon: ArchiveRestore, look: 'primary', disabled: !timeline.value!.mounted }}
        onClick={() => void recover(path).catch(report)}
      />
    </>
  );
  return (
    <ViewerFrame change={change} bar={bar}>
      {author?.prompt && <p class="note">{t().deletedIn(summaryOf(author))}</p>}
      <Content key={[path, ref].join()} from={ref} to={ref} file={change} />
    </ViewerFrame>
  );
}

function Listing(): JSX.Element {
  const [[chosen, filter], setState] = useState(['', '']);
  const { data, error, reload } = useQuery(null, snapshot.value, async (signal) =>
    (await get<DeletedPath[]>('deleted', {}, signal)).reverse(),
  );
  if (!data) return error ? <Failure error={error} retry={reload} /> : <Waiting />;
  if (data.length === 0) return <Empty icon={FileCheck} title={t().noneDeleted} hint={t().deletedHint} />;
  const shown = data.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase()));
  const found = shown.findIndex(({ path }) => path === chosen);
  const cursor = Math.max(found, 0);
  const onMove = (i: number): void => setState([shown[i]!.path, filter]);
  return (
    <div class="changes">
      <section class="files">
        <header class="bar">
          <h2>{t().pathCount(data.length)}</h2>
        </header>
        <Filter value={filter} onInput={(text) => setState([chosen, text])} />
        {shown.length === 0 ? (
          <Empty icon={Search} title={t().noMatches} />
        ) : (
          <List
            {...{ label: t().deletedFiles, count: shown.length, rowHeight: ROW_HEIGHT, cursor, onMove }}
            cursorKey={shown[cursor]!.path}
            onOpen={(i) => (onMove(i), (pane.value = 'diff'))}
          >
            {(i) => <DeletedRow gone={shown[i]!} />}
          </List>
        )}
      </section>
      {shown[cursor] && <Gone gone={shown[cursor]} />}
    </div>
  );
}

export function DeletedFiles(): JSX.Element {
  return (
    <main>
      <ViewHeading title={t().deletedFiles} />
      <Listing />
    </main>
  );
}
