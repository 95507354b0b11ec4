/** What one change did to a file: its lines, its images, or why it has neither. */
import { FileQuestion } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { HunkData } from 'react-diff-view';
import type { Change, ContentKind, FileSides } from '../../../api/results/index.js';
import { get, type Query, readFile } from '../api.js';
import { Empty, Failure, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { dialog } from '../state.js';
import { visibleName } from '../text.js';
import { formatBytes, t } from '../words.js';
import type { Sides } from './compare.js';
import { Images, imageTypeOf } from './images.js';
import { Lines } from './lines.js';

interface ContentProps {
  from: string;
  to: string;
  /** Without `content`, the bytes tell what it is. */
  file: Change & { content?: ContentKind };
  /** Set if a side is the live tree. */
  version?: string;
  whole?: boolean;
  place?: string;
  /** Only this session's lines are shown. */
  session?: string;
  /** Whether each hunk can be undone. */
  canUndo?: boolean;
}

export function hasLines(content: ContentKind): boolean {
  return content === 'text' || content === 'non-utf8' || content === 'symlink';
}

/** The API takes paths as text. */
export function isAddressable({ pathBytes, fromBytes }: Change): boolean {
  return !pathBytes && !fromBytes;
}

function isShared({ session, file: { type, sessions = [] } }: ContentProps): boolean {
  return session !== undefined && type === 'file' && sessions.length > 1;
}

function versionsOf({ from, to, session, file }: ContentProps): Query {
  return { from, to, session, path: file.path, formerPath: file.from ?? file.formerPath };
}

async function sidesOf(props: ContentProps, signal: AbortSignal): Promise<Sides> {
  const { from, to, file, place } = props;
  if (isShared(props)) {
    const { before, after } = await get<FileSides>('sides', { ...versionsOf(props), in: place }, signal);
    const bytesOf = (text: string | null): ArrayBuffer | undefined =>
      text === null ? undefined : Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;
    return [bytesOf(before), bytesOf(after)];
  }
  const read = (ref: string, path: string): Promise<ArrayBuffer> =>
    readFile({ ref, path, in: place }, signal);
  return Promise.all([
    file.kind === 'added' ? undefined : read(from, file.from ?? file.formerPath ?? file.path),
    file.kind === 'removed' ? undefined : read(to, file.path),
  ]);
}

function sameBytes(a: ArrayBuffer | undefined, b: ArrayBuffer | undefined): boolean {
  const [these, those] = [new Uint8Array(a ?? []), new Uint8Array(b ?? [])];
  return these.length === those.length && these.every((byte, i) => byte === those[i]);
}

function contentOf({ type }: Change, sides: Sides): ContentKind {
  if (type === 'symlink') return 'symlink';
  if (sides.some((side) => side && new Uint8Array(side).includes(0))) return 'binary';
  try {
    for (const side of sides) new TextDecoder('utf-8', { fatal: true }).decode(side);
    return 'text';
  } catch {
    return 'non-utf8';
  }
}

const SIGNS = { insert: '+', delete: '−', normal: ' ' };

async function askToUndo(props: ContentProps, after: ArrayBuffer, hunk: HunkData): Promise<void> {
  const { oldStart, oldLines, newStart, newLines, changes } = hunk;
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', after));
  const digest = [...hash].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  dialog.value = {
    type: 'hunk',
    params: { ...versionsOf(props), digest, oldStart, oldLines, newStart, newLines },
    lines: changes.map(({ type, content }) => `${SIGNS[type]} ${content}`),
    place: props.place,
  };
}

function Loaded(props: ContentProps): JSX.Element {
  const { file, version, whole = false } = props;
  const last = useRef<Sides>();
  // A write to any file brings a new version, and must not have this one drawn again.
  const { data, error, reload } = useQuery(
    [file.kind, file.from, isShared(props)],
    version,
    async (signal) => {
      const sides = await sidesOf(props, signal);
      const isSame = last.current?.every((side, i) => !side === !sides[i] && sameBytes(side, sides[i]));
      return isSame ? last.current! : (last.current = sides);
    },
  );
  const content = useMemo(() => file.content ?? (data && contentOf(file, data)), [data, file.content]);
  if (!data || !content) return error ? <Failure error={error} retry={reload} /> : <Waiting />;
  const canUndo = props.canUndo && !whole && content !== 'symlink' && data.every(Boolean);
  const imageType = file.type === 'file' ? imageTypeOf(file.path) : undefined;
  if (!imageType && !hasLines(content)) {
    const sizes = data.flatMap((side) => (side ? formatBytes(side.byteLength) : []));
    return <Empty icon={FileQuestion} title={sizes.join(' → ')} hint={t().explanations.binary} />;
  }
  return (
    <>
      {isShared(props) && <p class="note">{t().ownLines}</p>}
      {content === 'non-utf8' && <p class="note">{t().notUtf8}</p>}
      {content === 'symlink' && <p class="note">{t().linkTarget}</p>}
      {imageType && <Images sides={data} type={imageType} />}
      {hasLines(content) && (
        <Lines
          file={{ path: file.path, content }}
          sides={data}
          whole={whole}
          onUndo={canUndo ? (hunk) => void askToUndo(props, data[1]!, hunk) : undefined}
        />
      )}
    </>
  );
}

function reasonForNoContent(file: ContentProps['file']): string | undefined {
  const { type, content = type === 'directory' ? type : /^(file|symlink)$/.test(type) ? 'text' : 'special' } =
    file;
  if (content === 'text' || content === 'non-utf8' || content === 'symlink' || content === 'binary')
    return isAddressable(file) ? undefined : t().explanations.name;
  return t().explanations[content];
}

export function Content(props: ContentProps): JSX.Element {
  const reason = reasonForNoContent(props.file);
  return reason ? <Empty icon={FileQuestion} title={reason} /> : <Loaded {...props} />;
}

export function Notes({ file }: { file: Change }): JSX.Element {
  const { from, oldMode, newMode, oldOwner, newOwner, xattrs } = file;
  const notes = [
    from !== undefined && `${t().renamedFrom} ${visibleName(from)}`,
    oldMode && `${t().mode} ${oldMode} → ${newMode}`,
    oldOwner && `${t().owner} ${oldOwner} → ${newOwner}`,
    xattrs && `${t().xattrs} ${xattrs.map(visibleName).join(', ')}`,
  ];
  return <>{notes.map((note) => note && <p class="note">{note}</p>)}</>;
}
