/** One file, before and after. */
import { Columns2, FileClock, Rows2, Undo2, UnfoldVertical, UserPen } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { FileStat } from '../../../api/results/index.js';
import { ViewerFrame } from '../frames.js';
import { BlameLines } from '../history/blame.js';
import { Button, Segments, Time } from '../parts.js';
import { LIVE } from '../rows.js';
import { layout } from '../settings.js';
import { dialog, isMounted, type Range, show } from '../state.js';
import { t } from '../words.js';
import { Content, hasLines, isAddressable, Notes } from './content.js';
import { Size } from './row.js';

interface ViewerProps {
  range: Range;
  file: FileStat;
  /** Set if a side is the live tree. */
  version: string | undefined;
}

function Layouts(): JSX.Element {
  return (
    <Segments label={t().changes}>
      {(['unified', 'split'] as const).map((name) => (
        <Button
          {...{ label: t().layouts[name], icon: name === 'split' ? Columns2 : Rows2, look: 'quiet' }}
          pressed={layout.value === name}
          onClick={() => (layout.value = name)}
        />
      ))}
    </Segments>
  );
}

export function Viewer({ range, file, version }: ViewerProps): JSX.Element {
  const [whole, setWhole] = useState(false);
  const [wantsBlame, setWantsBlame] = useState(false);
  const paths = file.from === undefined ? [file.path] : [file.path, file.from];
  const isText = isAddressable(file) && hasLines(file.content) && file.kind !== 'removed';
  const canBlame = isText && file.type === 'file';
  const { session, place } = range;
  // A revert of the root would take all files back with its mode.
  const canRevert = isMounted(place) && range.from.id !== LIVE && isAddressable(file) && file.path !== '.';
  const blames = canBlame && wantsBlame;
  const bar = (
    <>
      <Size file={file} />
      {file.modifiedAt && <Time time={file.modifiedAt} />}
      <span class="grow" />
      {isText && !blames && file.kind !== 'added' && (
        <>
          <Button
            {...{ label: t().wholeFile, icon: UnfoldVertical, look: 'quiet', pressed: whole }}
            onClick={() => setWhole(!whole)}
          />
          <Layouts />
        </>
      )}
      {canBlame && (
        <Button
          {...{ label: t().blame, icon: UserPen, look: 'quiet', pressed: blames }}
          onClick={() => setWantsBlame(!blames)}
        />
      )}
      <Button
        {...{ label: t().fileHistory, icon: FileClock, look: 'quiet', disabled: !isAddressable(file) }}
        onClick={() => show({ type: 'history', path: file.path, ref: range.to, place })}
      />
      <Button
        {...{ label: t().revertFile, icon: Undo2, look: 'shrinks' }}
        disabled={!canRevert}
        onClick={() =>
          (dialog.value = { type: 'rewind', to: range.from, paths, shown: range.to, session, place })
        }
      />
    </>
  );
  return (
    <ViewerFrame change={file} bar={bar}>
      <Notes file={file} />
      {blames ? (
        <BlameLines path={file.path} at={range.to} {...{ version, place }} />
      ) : (
        <Content
          from={range.from.id}
          to={range.to}
          canUndo={canRevert}
          {...{ file, version, whole, session, place }}
        />
      )}
    </ViewerFrame>
  );
}
