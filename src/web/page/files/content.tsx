/** What one change did to a file: its lines, its images, or why it has neither. */
import { FileQuestion } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { Change, ContentKind } from '../../../api/results/index.js';
import { readFile } from '../api.js';
import { Empty, Failure, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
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
}

export function hasLines(content: ContentKind): boolean {
  return content === 'text' || content === 'non-utf8' || content === 'symlink';
}

/** The API takes paths as text. */
export function isAddressable({ pathBytes, fromBytes }: Change): boolean {
  return !pathBytes && !fromBytes;
}

function sidesOf({ from, to, file }: ContentProps, signal: AbortSignal): Promise<Sides> {
  return Promise.all([
    file.kind === 'added' ? undefined : readFile(from, file.from ?? file.formerPath ?? file.path, signal),
    file.kind === 'removed' ? undefined : readFile(to, file.path, signal),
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

function Loaded(props: ContentProps): JSX.Element {
  const { file, version, whole = false } = props;
  const last = useRef<Sides>();
  // A write to any file brings a new version, and must not have this one drawn again.
  const { data, error, reload } = useQuery([file.kind, file.from], version, async (signal) => {
    const sides = await sidesOf(props, signal);
    const isSame = last.current?.every((side, i) => !side === !sides[i] && sameBytes(side, sides[i]));
    return isSame ? last.current! : (last.current = sides);
  });
  const content = useMemo(() => file.content ?? (data && contentOf(file, data)), [data, file.content]);
  if (!data || !content) return error ? <Failure error={error} retry={reload} /> : <Waiting />;
  const imageType = file.type === 'file' ? imageTypeOf(file.path) : undefined;
  if (!imageType && !hasLines(content)) {
    const sizes = data.flatMap((side) => (side ? formatBytes(side.byteLength) : []));
    return <Empty icon={FileQuestion} title={sizes.join(' → ')} hint={t().explanations.binary} />;
  }
  return (
    <>
      {content === 'non-utf8' && <p class="note">{t().notUtf8}</p>}
      {content === 'symlink' && <p class="note">{t().linkTarget}</p>}
      {imageType && <Images sides={data} type={imageType} />}
      {hasLines(content) && <Lines file={{ path: file.path, content }} sides={data} whole={whole} />}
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

export function Notes({ file: { from, oldMode, newMode } }: { file: Change }): JSX.Element {
  const notes = [
    from !== undefined && `${t().renamedFrom} ${visibleName(from)}`,
    oldMode && `${t().mode} ${oldMode} → ${newMode}`,
  ];
  return <>{notes.map((note) => note && <p class="note">{note}</p>)}</>;
}
