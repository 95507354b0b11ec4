import { ChevronRight } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Change, DiffStat, FileStat } from '../../../api/results/index.js';
import { Counts, Session } from '../parts.js';
import { splitPath, visibleName } from '../text.js';
import { t } from '../words.js';

export function Pill({ kind }: Pick<Change, 'kind'>): JSX.Element {
  return <span class={`pill ${kind}`}>{t().kinds[kind]}</span>;
}

export function Writers({ sessions = [] }: Pick<Change, 'sessions'>): JSX.Element {
  return (
    <span class="writers">
      {sessions.map((id) => (
        <Session id={id} />
      ))}
    </span>
  );
}

/** Only what has lines gets a count of them. */
export function Size({ file }: { file: FileStat }): JSX.Element {
  const { content, kind } = file;
  return (
    <>
      {file.ignored && <span class="tag">{t().ignored}</span>}
      {content !== 'text' && (content !== 'none' || kind === 'modified') && (
        <span class="tag">{t().contents[content]}</span>
      )}
      {(content === 'text' || content === 'non-utf8') && <Counts {...file} bar />}
    </>
  );
}

export function Path({ path, type }: Pick<Change, 'path' | 'type'>): JSX.Element {
  const [directory, name] = splitPath(visibleName(path));
  return (
    <span class="path">
      <span class="directory">{directory}</span>
      <span class="name">{type === 'directory' ? `${name}/` : name}</span>
    </span>
  );
}

export function FileRow({ file }: { file: FileStat }): JSX.Element {
  const path = visibleName(file.path);
  const from = file.from === undefined ? '' : `← ${visibleName(file.from)}`;
  return (
    <div
      role="gridcell"
      class={`file lines ${file.kind} ${file.content} ${file.ignored ? 'ignored' : ''}`}
      title={`${path} ${from}`.trim()}
    >
      <div class="line">
        <Path {...file} />
        <Size file={file} />
      </div>
      <div class="line meta">
        <Pill kind={file.kind} />
        <span class="from grow">{from}</span>
        <Writers sessions={file.sessions} />
      </div>
    </div>
  );
}

export function FoldedRow({ path, changes, sessions }: DiffStat['folded'][number]): JSX.Element {
  return (
    <div role="gridcell" class="file lines directory">
      <div class="line">
        <span class="path">
          <span class="name">{visibleName(path)}/</span>
        </span>
        <ChevronRight />
      </div>
      <div class="line meta">
        <span class="pill">{t().folded}</span>
        <span class="grow">{t().changeCount(changes)}</span>
        <Writers sessions={sessions} />
      </div>
    </div>
  );
}
