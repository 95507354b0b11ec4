/** Who wrote each line of a file. */
import { FileCheck } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Blame, BlamedLine } from '../../../api/results/index.js';
import { get } from '../api.js';
import { Button, Empty, Failure, Time, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { show } from '../state.js';
import { visible } from '../text.js';
import { t } from '../words.js';
import { summaryOf, Who } from './author.js';

const LINES = 1000;
const LINE_LENGTH = 2000;

/** Neighbouring lines that came together. */
function runsOf(lines: BlamedLine[]): BlamedLine[][] {
  const keyOf = (line?: BlamedLine): string => JSON.stringify({ ...line, line: 0, text: '' });
  const runs: BlamedLine[][] = [];
  for (const line of lines)
    if (keyOf(runs.at(-1)?.[0]) === keyOf(line)) runs.at(-1)!.push(line);
    else runs.push([line]);
  return runs;
}

function Run({ path, lines, place }: Blame & { place?: string }): JSX.Element {
  const first = lines[0]!;
  return (
    <div class="run">
      <button
        type="button"
        class="origin"
        onClick={() => show({ type: 'history', path, ref: first.ref, place })}
      >
        <span class="title" title={summaryOf(first)}>
          {summaryOf(first)}
        </span>
        <span class="line meta">
          <Time time={first.time} /> <Who author={first} />
        </span>
      </button>
      <div>
        {lines.map(({ line, text }) => (
          <div class="blamed">
            <span class="muted">{line}</span>
            <code>
              {visible(text.slice(0, LINE_LENGTH).replace(/\r$/, ''))}
              {text.length > LINE_LENGTH && ' […]'}
            </code>
          </div>
        ))}
      </div>
    </div>
  );
}

interface BlameProps {
  path: string;
  /** A REF. */
  at: string;
  version: string | undefined;
  place: string | undefined;
}

export function BlameLines({ path, at, version, place }: BlameProps): JSX.Element {
  const [limit, setLimit] = useState(LINES);
  const { data, error, reload } = useQuery([path, at], version, (signal) =>
    get<Blame>('blame', { path, ref: at, in: place }, signal),
  );
  if (error) return <Failure error={error} retry={reload} />;
  if (!data) return <Waiting />;
  if (data.lines.length === 0) return <Empty icon={FileCheck} title={t().explanations.empty} />;
  const left = data.lines.length - limit;
  return (
    <>
      <div class="blame">
        {runsOf(data.lines.slice(0, limit)).map((lines) => (
          <Run {...{ path, lines, place }} />
        ))}
      </div>
      {left > 0 && <Button label={t().moreLines(left)} look="more" onClick={() => setLimit(limit + LINES)} />}
    </>
  );
}
