/** One file, before and after. */
import { ArrowLeft, Columns2, FileQuestion, Rows2, Undo2, UnfoldVertical } from 'lucide-preact';
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { FileStat } from '../../../api/results/index.js';
import { readFile } from '../api.js';
import { timeline } from '../feed.js';
import { Button, Empty, Failure, Segments, Time, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { LIVE } from '../rows.js';
import { layout } from '../settings.js';
import { dialog, pane, type Range } from '../state.js';
import { visibleName } from '../text.js';
import { formatBytes, t } from '../words.js';
import type { Sides } from './compare.js';
import { Images, imageTypeOf } from './images.js';
import { Lines } from './lines.js';
import { Pill, Size } from './row.js';

interface ViewerProps {
  range: Range;
  file: FileStat;
  /** Set if a side is the live tree. */
  version: string | undefined;
}

function hasLines({ content }: FileStat): boolean {
  return content === 'text' || content === 'non-utf8' || content === 'symlink';
}

/** The API takes paths as text. */
function isAddressable({ pathBytes, fromBytes }: FileStat): boolean {
  return !pathBytes && !fromBytes;
}

function sidesOf({ from, to }: Range, file: FileStat, signal: AbortSignal): Promise<Sides> {
  return Promise.all([
    file.kind === 'added' ? undefined : readFile(from.id, file.from ?? file.formerPath ?? file.path, signal),
    file.kind === 'removed' ? undefined : readFile(to, file.path, signal),
  ]);
}

function sameBytes(a: ArrayBuffer | undefined, b: ArrayBuffer | undefined): boolean {
  const [these, those] = [new Uint8Array(a ?? []), new Uint8Array(b ?? [])];
  return these.length === those.length && these.every((byte, i) => byte === those[i]);
}

function Content({ range, file, version, whole }: ViewerProps & { whole: boolean }): JSX.Element {
  const last = useRef<Sides>();
  // A write to any file brings a new version, and must not have this one drawn again.
  const { data, error, reload } = useQuery([file.kind, file.from], version, async (signal) => {
    const sides = await sidesOf(range, file, signal);
    const isSame = last.current?.every((side, i) => !side === !sides[i] && sameBytes(side, sides[i]));
    return isSame ? last.current! : (last.current = sides);
  });
  if (!data) return error ? <Failure error={error} retry={reload} /> : <Waiting />;
  const imageType = file.type === 'file' ? imageTypeOf(file.path) : undefined;
  if (!imageType && !hasLines(file)) {
    const sizes = data.flatMap((side) => (side ? formatBytes(side.byteLength) : []));
    return <Empty icon={FileQuestion} title={sizes.join(' → ')} hint={t().explanations.binary} />;
  }
  return (
    <>
      {imageType && <Images sides={data} type={imageType} />}
      {hasLines(file) && <Lines file={file} sides={data} whole={whole} />}
    </>
  );
}

function Notes({ file: { from, oldMode, newMode, content } }: { file: FileStat }): JSX.Element {
  const notes = [
    from !== undefined && `${t().renamedFrom} ${visibleName(from)}`,
    oldMode && `${t().mode} ${oldMode} → ${newMode}`,
    content === 'non-utf8' && t().notUtf8,
    content === 'symlink' && t().linkTarget,
  ];
  return <>{notes.map((note) => note && <p class="note">{note}</p>)}</>;
}

function reasonForNoContent(file: FileStat): string | undefined {
  const { content } = file;
  if (content === 'text' || content === 'non-utf8' || content === 'symlink' || content === 'binary')
    return isAddressable(file) ? undefined : t().explanations.name;
  return t().explanations[content];
}

export function Viewer(props: ViewerProps): JSX.Element {
  const { range, file } = props;
  const [whole, setWhole] = useState(false);
  const [path, reason] = [visibleName(file.path), reasonForNoContent(file)];
  const paths = file.from === undefined ? [file.path] : [file.path, file.from];
  return (
    <section class="viewer" aria-label={path}>
      <header class="bar">
        <Button
          label={t().back}
          icon={ArrowLeft}
          look="quiet narrow"
          onClick={() => (pane.value = 'files')}
        />
        <Pill kind={file.kind} />
        <h2 title={path}>
          <bdi>{path}</bdi>
        </h2>
        <Size file={file} />
        {file.modifiedAt && <Time time={file.modifiedAt} />}
        <span class="grow" />
        {!reason && hasLines(file) && file.kind !== 'added' && file.kind !== 'removed' && (
          <>
            <Button
              label={t().wholeFile}
              icon={UnfoldVertical}
              look="quiet"
              pressed={whole}
              onClick={() => setWhole(!whole)}
            />
            <Segments label={t().changes}>
              {(['unified', 'split'] as const).map((name) => (
                <Button
                  {...{ label: t().layouts[name], icon: name === 'split' ? Columns2 : Rows2, look: 'quiet' }}
                  pressed={layout.value === name}
                  onClick={() => (layout.value = name)}
                />
              ))}
            </Segments>
          </>
        )}
        <Button
          {...{ label: t().revertFile, icon: Undo2, look: 'shrinks' }}
          disabled={!timeline.value!.mounted || range.from.id === LIVE || !isAddressable(file)}
          onClick={() => (dialog.value = { type: 'rewind', to: range.from, paths, shown: range.to })}
        />
      </header>
      <div class="content" tabIndex={0}>
        <Notes file={file} />
        {reason ? <Empty icon={FileQuestion} title={reason} /> : <Content {...props} whole={whole} />}
      </div>
    </section>
  );
}
