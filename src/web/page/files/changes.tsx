/** The files that differ between two states, beside the chosen one's diff. They are loaded as they come into view. */
import { ArrowLeft, FileCheck, FileDiff, Search } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { FileStat } from '../../../protocol/history.js';
import type { DiffPage } from '../../shapes.js';
import { get } from '../api.js';
import { snapshot } from '../feed.js';
import { List } from '../list.js';
import { Button, Counts, Empty, Failure, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { LIVE } from '../rows.js';
import { pane, type Range } from '../state.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';
import { FileRow, FoldedRow } from './row.js';
import { Viewer } from './viewer.js';

const ROW_HEIGHT = 50;
/** Two pages are loaded, so that the rows in view always lie within them. */
const PAGE = 200;

/** The chosen row. `file` is missing for a folded row, and for one that had not been loaded. */
interface Choice {
  index: number;
  file?: FileStat;
}

/** A choice follows its file as the list changes, and outlasts being scrolled out of the loaded pages. */
function locate(choice: Choice | null, { files, offset, matchCount }: DiffPage): Choice {
  const at = (index: number): Choice => ({ index, file: files[index - offset] });
  const { index, file } = choice ?? { index: -1 };
  const same = files.findIndex(({ path, type }) => path === file?.path && type === file.type);
  if (same >= 0) return at(offset + same);
  if (choice && !file) return at(index);
  if (choice && index < matchCount && !files[index - offset]) return choice;
  const firstText = files.findIndex(({ content }) => content === 'text');
  return offset > 0 ? { index: -1 } : at(Math.max(firstText, 0));
}

interface FilesProps {
  page: DiffPage;
  cursor: number;
  onChoose: (choice: Choice) => void;
  onUnfold: (path: string) => void;
  onScroll: (first: number) => void;
}

function Files({ page, cursor, onChoose, onUnfold, onScroll }: FilesProps): JSX.Element {
  const { files, folded, offset, matchCount } = page;
  const onMove = (index: number): void => onChoose({ index, file: files[index - offset] });
  const onOpen = (index: number): void => {
    if (index >= matchCount) return onUnfold(folded[index - matchCount]!.path);
    onMove(index);
    pane.value = 'diff';
  };
  const count = matchCount + folded.length;
  if (count === 0) return <Empty icon={Search} title={t().noMatches} />;
  return (
    <List {...{ label: t().files, count, rowHeight: ROW_HEIGHT, cursor, onMove, onOpen, onScroll }}>
      {(i) => {
        if (i >= matchCount) return <FoldedRow {...folded[i - matchCount]!} />;
        return files[i - offset] ? (
          <FileRow file={files[i - offset]!} />
        ) : (
          <div role="gridcell" class="pending" />
        );
      }}
    </List>
  );
}

export function Changes({ range }: { range: Range }): JSX.Element {
  const [choice, setChoice] = useState<Choice | null>(null);
  const [filter, setFilter] = useState('');
  const [folder, setFolder] = useState<string>();
  const [offset, setOffset] = useState(0);
  const subject = { ...range, from: range.from.id, paths: folder, all: folder ? true : undefined };
  const version = [subject.from, subject.to].includes(LIVE) ? snapshot.value : undefined;
  const view = { snapshot: version, filter, offset, limit: 2 * PAGE };
  const {
    data: page,
    error,
    reload,
  } = useQuery(subject, view, (signal) => get<DiffPage>('diff', { ...subject, ...view }, signal));
  const enter = (path?: string): void => [setFolder(path), setChoice(null), setOffset(0)][0];

  if (error && !(page && error.code === 'OFFLINE')) return <Failure error={error} retry={reload} />;
  if (!page) return <Waiting text={t().comparing} />;
  if (page.fileCount + page.folded.length === 0 && !folder)
    return (
      <Empty icon={FileCheck} title={t().noChanges} hint={version ? t().noChangesYet : t().noChangesHint} />
    );
  const { index, file } = locate(choice, page);
  return (
    <div class="changes">
      <section class="files" aria-label={t().files}>
        <header class="bar">
          {folder && <Button label={t().leaveFolder} icon={ArrowLeft} look="quiet" onClick={() => enter()} />}
          <h2>
            {[...(folder ? [`${visibleName(folder)}/`] : []), t().fileCount(page.fileCount)].join(' · ')}
          </h2>
          <Counts {...page} bar />
        </header>
        <label class="search">
          <Search />
          <input
            {...{
              type: 'search',
              placeholder: t().filterFiles,
              'aria-label': t().filterFiles,
              value: filter,
            }}
            onInput={({ currentTarget }) => [setFilter(currentTarget.value), setOffset(0)]}
          />
        </label>
        <Files
          {...{ key: filter, page, cursor: index, onChoose: setChoice, onUnfold: enter }}
          onScroll={(first) => setOffset(Math.floor(first / PAGE) * PAGE)}
        />
      </section>
      {file ? (
        <Viewer key={file.path} range={range} file={file} version={version} />
      ) : (
        <section class="viewer">
          <Empty icon={FileDiff} title={t().chooseFile} />
        </section>
      )}
    </div>
  );
}
