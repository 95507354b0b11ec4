/** The files that differ between two states, beside the chosen one's diff. They are loaded as they come into view. */
import { ArrowLeft, FileCheck, FileDiff, Search } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { FileStat } from '../../../api/results/index.js';
import type { ChangePage } from '../../shapes.js';
import { get } from '../api.js';
import { snapshot } from '../feed.js';
import { List } from '../list.js';
import { Button, Empty, Failure, Filter, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { LIVE } from '../rows.js';
import { fileFilter, pane, type Range } from '../state.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';
import { FileRow, FoldedRow } from './row.js';
import { isEmpty, Totals, Uncounted } from './totals.js';
import { Viewer } from './viewer.js';

const ROW_HEIGHT = 50;
/** Two pages are loaded, so that the rows in view always lie within them. */
const PAGE = 200;

/** The chosen row. `file` is missing for a folded row, and for one that is yet to be loaded. */
interface Choice {
  index: number;
  file?: FileStat;
}

/** A choice follows its file as the list changes, and outlasts being scrolled out of the loaded pages. */
function locate(choice: Choice, { files, offset, matchCount }: ChangePage): Choice {
  const at = (index: number): Choice => ({ index, file: files[index - offset] });
  const same = files.findIndex(({ path, type }) => path === choice.file?.path && type === choice.file.type);
  if (same >= 0) return at(offset + same);
  if (choice.index >= 0) {
    if (!choice.file) return at(choice.index);
    if (choice.index < matchCount && !files[choice.index - offset]) return choice;
  }
  const firstText = files.findIndex(({ content }) => content === 'text');
  return files.length > 0 ? at(offset + Math.max(firstText, 0)) : { index: -1 };
}

interface FilesProps {
  page: ChangePage;
  folded: ChangePage['folded'];
  choice: Choice;
  onChoose: (choice: Choice) => void;
  onUnfold: (path: string) => void;
  onScroll: (first: number) => void;
}

function Files({ page, folded, choice, onChoose, onUnfold, onScroll }: FilesProps): JSX.Element {
  const { files, offset, matchCount } = page;
  const onMove = (index: number): void => onChoose({ index, file: files[index - offset] });
  const onOpen = (index: number): void => {
    if (index >= matchCount) return onUnfold(folded[index - matchCount]!.path);
    onMove(index);
    pane.value = 'diff';
  };
  const count = matchCount + folded.length;
  if (count === 0) return <Empty icon={Search} title={t().noMatches} />;
  return (
    <List
      {...{ label: t().files, count, rowHeight: ROW_HEIGHT, onMove, onOpen, onScroll }}
      cursor={choice.index}
      cursorKey={choice.file?.path ?? choice.index}
    >
      {(i) => {
        const file = files[i - offset];
        if (i >= matchCount) return <FoldedRow {...folded[i - matchCount]!} />;
        return file ? <FileRow file={file} /> : <div role="gridcell" class="pending" />;
      }}
    </List>
  );
}

/** The same file stays open from one checkpoint to the next. */
let lastFile: FileStat | undefined;

function Listing({
  range,
  folder,
  onEnter,
}: {
  range: Range;
  folder?: string;
  onEnter: (folder?: string) => void;
}): JSX.Element {
  const [choice, setChoice] = useState<Choice>({ index: -1, file: lastFile });
  const filter = fileFilter.value;
  const [offset, setOffset] = useState(0);
  const subject = { from: range.from.id, to: range.to, session: range.session, in: range.place, folder };
  const version = [subject.from, subject.to].includes(LIVE) ? snapshot.value : undefined;
  const hasRows = useRef(false);
  const view = { snapshot: version, filter, offset, limit: 2 * PAGE };
  const {
    data: page,
    error,
    reload,
  } = useQuery(null, [view, range.to], (signal) =>
    get<ChangePage>('changes', { ...subject, ...view, first: !hasRows.current }, signal),
  );
  hasRows.current = page !== undefined;
  useEffect(() => void (page?.complete === false && reload()), [page]);
  const located = page && locate(choice, page);
  useLayoutEffect(() => {
    if (located?.file) setChoice(located);
    lastFile = located?.file ?? lastFile;
  }, [located?.file]);

  if (error && !(page && error.code === 'OFFLINE')) return <Failure error={error} retry={reload} />;
  if (!page || !located) return <Waiting text={t().comparing} />;
  if (!page.complete && page.files.length === 0) return <Waiting text={t().comparing} />;
  if (isEmpty(page) && !folder)
    return (
      <Empty icon={FileCheck} title={t().noChanges} hint={version ? t().noChangesYet : t().noChangesHint} />
    );
  const folded = page.folded.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase()));
  const onInput = (text: string): void => {
    fileFilter.value = text;
    setOffset(0);
    setChoice({ index: -1, file: located.file });
  };
  return (
    <div class="changes">
      <section class="files" aria-label={t().files}>
        <header class="bar">
          {folder && (
            <Button label={t().leaveFolder} icon={ArrowLeft} look="quiet" onClick={() => onEnter()} />
          )}
          <Totals page={page} title={folder && `${visibleName(folder)}/`} />
        </header>
        <Filter value={filter} onInput={onInput} />
        <Uncounted page={page} />
        <Files
          {...{ page, folded, choice: located, onChoose: setChoice, onUnfold: onEnter }}
          key={filter}
          onScroll={(first) => setOffset(Math.floor(Math.min(first, page.matchCount) / PAGE) * PAGE)}
        />
      </section>
      {located.file ? (
        <Viewer key={located.file.path} range={range} file={located.file} version={version} />
      ) : (
        <section class="viewer">
          <Empty icon={FileDiff} title={t().chooseFile} />
        </section>
      )}
    </div>
  );
}

/** It needs a key that differs for each range. A turn that ends can keep its key, and so the user's place. */
export function Changes({ range }: { range: Range }): JSX.Element {
  const [folder, setFolder] = useState<string>();
  return <Listing key={folder} range={range} folder={folder} onEnter={setFolder} />;
}
