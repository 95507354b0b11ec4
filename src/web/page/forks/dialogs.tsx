/** The two ends of a fork: its changes are merged, or it is closed. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { UnmountResult } from '../../../api/results/index.js';
import type { ChangePage } from '../../shapes.js';
import { get, post, toApiError } from '../api.js';
import { Confirm } from '../dialogs/confirm.js';
import { Group } from '../dialogs/effects.js';
import { Modal, Problem } from '../dialogs/modal.js';
import { Pill, Size } from '../files/row.js';
import { isEmpty } from '../files/totals.js';
import { Callout, Items, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { type DialogOf, notice } from '../state.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';

export function Merge({ fork: { path, origin } }: DialogOf<'merge'>): JSX.Element {
  return (
    <Confirm
      {...{
        action: 'merge',
        params: {},
        place: path,
        changes: origin!,
        title: t().mergeTitle,
        label: t().merge,
      }}
      onDone={() => (notice.value = { text: t().mergedFork(visibleName(path), visibleName(origin!)) })}
    >
      <p class="subject">{visibleName(path)}</p>
    </Confirm>
  );
}

function Losses({ page }: { page: ChangePage }): JSX.Element {
  if (isEmpty(page)) return <p class="muted">{t().forkUnchanged}</p>;
  return (
    <>
      <Group title={t().forkChanges} size={page.matchCount}>
        <Items
          {...{ items: page.files, total: page.matchCount }}
          render={(file) => [
            <Pill kind={file.kind} />,
            <code class="grow">{visibleName(file.path)}</code>,
            <Size file={file} />,
          ]}
        />
      </Group>
      <Group title={t().forkFolded} size={page.folded.length}>
        <Items
          items={page.folded}
          render={({ path, changes }) => [
            <code>{visibleName(path)}/</code>,
            <span class="muted">{t().changeCount(changes)}</span>,
          ]}
        />
      </Group>
    </>
  );
}

export function Discard({ fork: { path, start, checkpointCount } }: DialogOf<'discard'>): JSX.Element {
  const [keeps, setKeeps] = useState(false);
  const [refusals, setRefusals] = useState(0);
  const { data: page, error } = useQuery(refusals, null, (signal) =>
    get<ChangePage>('changes', { from: start ?? 'live', in: path, limit: 200 }, signal),
  );
  const run = async (): Promise<false | void> => {
    try {
      const { checkpoint } = await post<UnmountResult>(
        'close-fork',
        { discard: !keeps, expect: page!.state },
        path,
      );
      const name = visibleName(path);
      notice.value = {
        text: checkpoint ? t().closedFork(name, visibleName(checkpoint)) : t().discarded(name),
      };
    } catch (cause) {
      if (toApiError(cause).code !== 'PREVIEW_OUTDATED') throw cause;
      setRefusals(refusals + 1);
      return false;
    }
  };
  const [label, look] = keeps ? [t().closeFork, 'primary'] : [t().discard, 'danger'];
  return (
    <Modal title={t().discardTitle} action={{ label, look, disabled: !page, run }}>
      <p class="subject">{visibleName(path)}</p>
      {!keeps && <Callout tone="danger" title={t().discardWarning(checkpointCount)} />}
      {refusals > 0 && (
        <div role="alert">
          <Callout tone="warning" title={t().outdated} />
        </div>
      )}
      {!start ? (
        <p class="muted">{t().noForkStart}</p>
      ) : page ? (
        <Losses page={page} />
      ) : (
        !error && <Waiting />
      )}
      {error && <Problem error={error} />}
      <label class="check">
        <input type="checkbox" checked={keeps} onChange={() => setKeeps(!keeps)} /> {t().keepFork}
      </label>
    </Modal>
  );
}
