import type { JSX } from 'preact';
import type { Usage } from '../../shapes.js';
import { get } from '../api.js';
import { timeline } from '../feed.js';
import { Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { titleOf } from '../rows.js';
import { dialog } from '../state.js';
import { visibleName } from '../text.js';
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

export function UsageChart(): JSX.Element | null {
  const { total, head } = timeline.value!;
  const { data } = useQuery(null, [total, head?.id], (signal) => get<Usage>('usage', {}, signal));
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
  items: (Amount & { label: string })[];
  /** `neutral` for amounts that are not split into files and history. */
  look?: string;
}

function Ranking({ title, items, look = '' }: RankingProps): JSX.Element {
  const full = Math.max(...items.map(sum));
  return (
    <section class="group" aria-label={title}>
      <h3>{title}</h3>
      <div class={`ranking ${look}`}>
        {items
          .filter(sum)
          .map((item) => [
            <span title={item.label}>{item.label}</span>,
            <Bar amount={item} full={full} />,
            <span class="muted">{formatBytes(sum(item))}</span>,
          ])}
      </div>
    </section>
  );
}

function Details({ usage }: { usage: Required<Usage> }): JSX.Element {
  const checkpoints = usage.checkpoints.map(({ name, addedBytes }) => {
    const entry = timeline.value!.checkpoints.find((checkpoint) => checkpoint.name === name);
    return { label: entry ? titleOf(entry) : visibleName(name), liveBytes: 0, historyBytes: addedBytes };
  });
  const paths = usage.paths.filter(({ path }) => path !== '.');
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
      <Ranking
        title={t().largestPaths}
        items={paths.map((item) => ({ ...item, label: visibleName(item.path) }))}
      />
      <Ranking title={t().largestCheckpoints} items={checkpoints} look="neutral" />
    </>
  );
}

export function UsageDialog(): JSX.Element {
  const { data, error } = useQuery(null, null, (signal) =>
    get<Required<Usage>>('usage', { largest: true }, signal),
  );
  return (
    <Modal title={t().diskUse}>
      {data ? <Details usage={data} /> : error ? <Problem error={error} /> : <Waiting />}
    </Modal>
  );
}
