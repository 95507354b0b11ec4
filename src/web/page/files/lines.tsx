import { FileCheck, Undo2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { Decoration, Diff, Hunk, type HunkData } from 'react-diff-view';
import type { FileStat } from '../../../api/results/index.js';
import { Button, Empty, Failure, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { layout } from '../settings.js';
import { t } from '../words.js';
import type { Compared, Question, Sides } from './compare.js';

/** Few at first, so that going from file to file is quick. */
const [FIRST_LINES, MORE_LINES] = [500, 1500];

let idle: Worker | undefined;

/** A comparison that nobody waits for is ended with its worker, so it cannot hold up the next. */
function compare(question: Question, signal: AbortSignal): Promise<Compared> {
  const worker = idle ?? new Worker('worker.js');
  const stop = (): void => worker.terminate();
  idle = undefined;
  signal.addEventListener('abort', stop);
  worker.postMessage(question);
  return new Promise((resolve, reject) => {
    worker.onerror = ({ message }): void => reject(new Error(message));
    worker.onmessage = ({ data }: MessageEvent<Compared>): void => {
      signal.removeEventListener('abort', stop);
      idle = worker;
      resolve(data);
    };
  });
}

function isComplete({ changes, oldLines, newLines }: HunkData): boolean {
  return changes.reduce((sum, { type }) => sum + (type === 'normal' ? 2 : 1), 0) === oldLines + newLines;
}

function withHeaders(hunks: HunkData[], onUndo: LinesProps['onUndo']): JSX.Element[] {
  return hunks.flatMap((hunk) => [
    <Decoration key={`header ${hunk.content}`}>
      <div class="line">
        <span class="grow">{hunk.content}</span>
        {onUndo && isComplete(hunk) && (
          <Button label={t().undoHunk} icon={Undo2} look="plain" onClick={() => onUndo(hunk)} />
        )}
      </div>
    </Decoration>,
    <Hunk key={hunk.content} hunk={hunk} />,
  ]);
}

interface LinesProps {
  file: Pick<FileStat, 'path' | 'content'>;
  sides: Sides;
  whole: boolean;
  onUndo?: (hunk: HunkData) => void;
}

export function Lines({ file, sides, whole, onUndo }: LinesProps): JSX.Element {
  const [limit, setLimit] = useState(FIRST_LINES);
  const version = useMemo(() => crypto.randomUUID(), [sides]);
  const options = {
    whole,
    limit,
    path: file.content === 'symlink' ? '' : file.path,
    isUtf8: file.content !== 'non-utf8',
  };
  const { data, error, reload } = useQuery(null, [options, version], async (signal) => ({
    ...(await compare({ ...options, sides }, signal)),
    version,
  }));
  const widgets = useMemo(
    () =>
      Object.fromEntries((data?.unterminated ?? []).map((key) => [key, <p class="note">{t().noNewline}</p>])),
    [data, t()],
  );
  if (error) return <Failure error={error} retry={reload} />;
  if (!data) return <Waiting />;
  if (data.hunks.length === 0)
    return <Empty icon={FileCheck} title={t().explanations[sides[0] && sides[1] ? 'none' : 'empty']} />;
  const diffType = !sides[0] ? 'add' : !sides[1] ? 'delete' : 'modify';
  const viewType = diffType === 'modify' ? layout.value : 'split';
  return (
    <>
      {data.timedOut && <p class="note">{t().timedOut}</p>}
      {data.isShortened && !whole && <p class="note">{t().shortened}</p>}
      <Diff
        {...{ diffType, viewType, widgets, tokens: data.tokens, optimizeSelection: true }}
        hunks={viewType === 'split' ? data.paired : data.hunks}
      >
        {(hunks) => withHeaders(hunks, data.version === version ? onUndo : undefined)}
      </Diff>
      {data.left > 0 && (
        <Button label={t().moreLines(data.left)} look="more" onClick={() => setLimit(limit + MORE_LINES)} />
      )}
    </>
  );
}
