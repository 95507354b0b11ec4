import { ArrowLeft } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Usage } from '../../shapes.js';
import { get } from '../api.js';
import { snapshot, timeline } from '../feed.js';
import { Button, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { titleOf } from '../rows.js';
import { dialog } from '../state.js';
import { splitPath, visibleName } from '../text.js';
import { formatBytes, t } from '../words.js';
import { Modal, Problem } from './modal.js';

interface Amount {
  liveBytes: number;
  historyBytes: number;
}

function sum({ liveBytes, historyBytes }: Amount): number {
  return liveBytes + historyBytes;
}

function Bar({ amount, full = sum(amount) }: { amount: Amount; full?: number }): JSX.Element {
  const width = (bytes: number): { width: string } => ({ width: `${(100 * bytes) / Math.max(full, 1)}%` });
  return (
    <span class="meter" aria-hidden="true">
      <i class="files-share" style={width(amount.liveBytes)} />
      <i class="history-share" style={width(amount.historyBytes)} />
    </span>
  );
}

function Chart({ usage }: { usage: Usage }): JSX.Element {
  return (
    <span class="chart">
      <Bar amount={usage} />
      <span class="legend">
        <i class="files-share" /> {t().liveFiles} {formatBytes(usage.liveBytes)}
        <i class="history-share" /> {t().history} {formatBytes(usage.historyBytes)}
      </span>
    </span>
  );
}

/** It differs whenever the sizes may. */
function versionOfSizes(): unknown {
  const { total, head } = timeline.value!;
  return [total, head?.id, snapshot.value];
}

export function UsageChart(): JSX.Element | null {
  const { data } = useQuery(null, versionOfSizes(), (signal) => get<Usage>('usage', {}, signal));
  if (!data) return null;
  return (
    <button type="button" class="usage" onClick={() => (dialog.value = { type: 'usage' })}>
      <span class="line">
        <strong class="grow">{t().diskUse}</strong> {t().onDisk(formatBytes(data.storeBytes))}
      </span>
      <Chart usage={data} />
    </button>
  );
}

interface RankingProps {
  title: string;
  items: (Amount & { label: string; onOpen?: () => void })[];
  /** `neutral` for amounts that are not split into files and history. */
  look?: string;
  children?: ComponentChildren;
}

function Ranking({ title, items, look = '', children }: RankingProps): JSX.Element {
  const full = Math.max(...items.map(sum));
  return (
    <section class="group" aria-label={title}>
      <h3>
        {title} {children}
      </h3>
      <div class={`ranking ${look}`}>
        {items.filter(sum).map((item) => [
          item.onOpen ? (
            <button type="button" title={item.label} onClick={item.onOpen}>
              {item.label}/
            </button>
          ) : (
            <span title={item.label}>{item.label}</span>
          ),
          <Bar amount={item} full={full} />,
          <span class="muted">{formatBytes(sum(item))}</span>,
        ])}
      </div>
    </section>
  );
}

interface DetailsProps {
  usage: Required<Usage>;
  /** The directory whose paths are ranked. */
  below: string;
  onOpen: (path: string) => void;
}

function Details({ usage, below, onOpen }: DetailsProps): JSX.Element {
  const checkpoints = usage.checkpoints.map(({ name, addedBytes }) => {
    const entry = timeline.value!.checkpoints.find((checkpoint) => checkpoint.name === name);
    return { label: entry ? titleOf(entry) : visibleName(name), liveBytes: 0, historyBytes: addedBytes };
  });
  const paths = usage.paths
    .filter(({ path }) => path !== '.')
    .map((item) => ({
      ...item,
      label: visibleName(splitPath(item.path)[1]),
      onOpen: usage.directories.includes(item.path) ? () => onOpen(item.path) : undefined,
    }));
  return (
    <>
      <Chart usage={usage} />
      <dl class="figures">
        {Object.entries(t().sizes).map(([field, label]) => (
          <div>
            <dt>{label}</dt>
            <dd>{formatBytes(usage[field as 'storeBytes'])}</dd>
          </div>
        ))}
      </dl>
      <Ranking title={t().largestPaths} items={paths}>
        {below && [
          <code class="grow">{visibleName(below)}/</code>,
          <Button
            label={t().up}
            icon={ArrowLeft}
            look="plain"
            onClick={() => onOpen(splitPath(below)[0].slice(0, -1))}
          />,
        ]}
      </Ranking>
      <Ranking title={t().largestCheckpoints} items={checkpoints} look="neutral" />
    </>
  );
}

export function UsageDialog(): JSX.Element {
  const [below, setBelow] = useState('');
  const { data, error } = useQuery(null, [below, versionOfSizes()], async (signal) => ({
    usage: await get<Required<Usage>>('usage', { largest: true, below }, signal),
    below,
  }));
  return (
    <Modal title={t().diskUse}>
      {error ? <Problem error={error} /> : data ? <Details {...data} onOpen={setBelow} /> : <Waiting />}
    </Modal>
  );
}
