/** The confirmation for a rewind, the revert of a file, and a redo. What it shows is done, or nothing is. */
import { GitCommitHorizontal } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { DiffPage, Preview } from '../../shapes.js';
import { get, post, type Query, toApiError } from '../api.js';
import { session as filter, timeline } from '../feed.js';
import { Size, Writers } from '../files/row.js';
import { count } from '../locales/count.js';
import { Button, Callout, Head, Items, Segments, Session, sessionName, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { LIVE } from '../rows.js';
import { chosenKey, type Dialog, notice } from '../state.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';
import { Modal, Problem } from './modal.js';

type Rewind = Extract<Dialog, { type: 'rewind' }>;

interface Outlook extends Preview {
  /** How the file to be reverted has changed since the version that the user saw. */
  unseen: DiffPage['files'];
}

/** The preview comes first, so that its stamp is no newer than anything shown with it. */
async function outlookOf(query: Query, rewind: Rewind | undefined, signal: AbortSignal): Promise<Outlook> {
  const preview = await get<Preview>('preview', query, signal);
  const { shown = LIVE, paths = [] } = rewind ?? {};
  if (shown === LIVE) return { ...preview, unseen: [] };
  // A file's old name, or one that was removed, is in neither state.
  const changesAt = (path: string): Promise<DiffPage['files']> =>
    get<DiffPage>('diff', { from: shown, paths: [path], all: true }, signal).then(
      ({ files }) => files,
      (cause: unknown) =>
        toApiError(cause).code === 'PATH_NOT_FOUND' ? [] : Promise.reject(toApiError(cause)),
    );
  return { ...preview, unseen: (await Promise.all(paths.map(changesAt))).flat() };
}

function Group({
  title,
  size,
  children,
}: {
  title: string;
  size: number;
  children: ComponentChildren;
}): JSX.Element | null {
  if (size === 0) return null;
  return (
    <section class="group" aria-label={title}>
      <h3>
        {title} <span class="tag">{count(size)}</span>
      </h3>
      {children}
    </section>
  );
}

function Warnings({ preview }: { preview: Outlook }): JSX.Element {
  const { conflicts, unseen, headMoved } = preview;
  const named = new Set([...conflicts, ...unseen.map(({ path }) => path)]);
  const overwritten = preview.overwritten.filter(({ path }) => !named.has(path));
  return (
    <>
      {unseen.length > 0 && (
        <Callout tone="warning" title={t().unseen}>
          <Items
            items={unseen}
            render={(file) => [
              <code class="grow">{visibleName(file.path)}</code>,
              <Size file={file} />,
              <Writers sessions={file.sessions} />,
            ]}
          />
        </Callout>
      )}
      {conflicts.length > 0 && (
        <Callout tone="danger" title={`${t().conflicts} (${count(conflicts.length)})`}>
          <Items items={conflicts} />
        </Callout>
      )}
      {overwritten.length > 0 && (
        <Callout tone="warning" title={`${t().overwritten} (${count(overwritten.length)})`}>
          <Items
            items={overwritten}
            render={({ path, sessions }) => [
              <code>{visibleName(path)}</code>,
              <Writers sessions={sessions} />,
            ]}
          />
        </Callout>
      )}
      {headMoved && (
        <Callout tone="warning" title={t().headMoved} icon={GitCommitHorizontal}>
          <p>
            <Head head={headMoved.from} /> → <Head head={headMoved.to} />
          </p>
          <p class="muted">{t().headMovedHint}</p>
        </Callout>
      )}
    </>
  );
}

function Effects({ preview }: { preview: Outlook }): JSX.Element {
  const { written, deleted, droppedTurns, merged, kept } = preview;
  if (written.length + deleted.length === 0) return <p class="muted">{t().nothingToDo}</p>;
  return (
    <>
      <Warnings preview={preview} />
      <div class="columns">
        <Group title={t().toWrite} size={written.length}>
          <Items items={written} />
        </Group>
        <Group title={t().toDelete} size={deleted.length}>
          <Items items={deleted} render={(path) => <code class="minus">{visibleName(path)}</code>} />
        </Group>
      </div>
      <Group title={t().merged} size={merged.length}>
        <Items items={merged} />
      </Group>
      <Group title={t().kept} size={kept.length}>
        <Items items={kept} />
      </Group>
      <Group title={t().laterTurns} size={droppedTurns.length}>
        <Items
          items={droppedTurns}
          render={({ session, turn }) => [<Prompt {...{ session, turn }} />, <Session id={session} />]}
        />
      </Group>
    </>
  );
}

function Prompt({ session, turn }: { session: string; turn: number }): JSX.Element {
  const message = timeline.value!.checkpoints.find(
    (entry) => entry.session === session && entry.turn === turn,
  )?.message;
  return (
    <span class="prompt">
      <span class="muted">{t().turn(turn)}</span> {message && visibleName(message)}
    </span>
  );
}

/** The revert of a file takes back no whole turn. Seen from a checkpoint of no session, agents are not the "others". */
function asShown(preview: Outlook, rewind: Rewind | undefined): Outlook {
  const target = timeline.value!.checkpoints.find(({ id }) => id === rewind?.to.id);
  return {
    ...preview,
    droppedTurns: rewind?.paths ? [] : preview.droppedTurns,
    overwritten: !rewind || target?.session ? preview.overwritten : preview.unattributed,
  };
}

/** So that a harness can take its conversation back too. Only an origin given to `--frame-origin` can be the parent. */
function tellFramer(type: 'rewound' | 'redone', checkpoint: string | undefined): void {
  if (parent !== window) parent.postMessage({ type: `epochfs:${type}`, checkpoint }, '*');
}

/** With no `rewind`, it is a redo. */
export function RewindOrRedo({ rewind }: { rewind?: Rewind }): JSX.Element {
  const [ownOnly, setOwnOnly] = useState(Boolean(rewind?.session) && rewind!.session === filter.value);
  const [refusals, setRefusals] = useState(0);
  const action = rewind ? 'rewind' : 'redo';
  const params = rewind
    ? { ref: rewind.to.id, paths: rewind.paths, session: ownOnly ? rewind.session : undefined }
    : {};
  const [open] = timeline.value!.openTurns;
  const { data: preview, error } = useQuery([params, refusals, Boolean(open)], null, (signal) =>
    outlookOf({ action, ...params }, rewind, signal),
  );
  const force = Boolean(preview?.conflicts.length);

  const run = async (): Promise<false | void> => {
    const redoTarget = timeline.value!.rewound?.from;
    try {
      await post(action, { ...params, expect: preview!.stamp, force });
    } catch (cause) {
      if (toApiError(cause).code !== 'PREVIEW_OUTDATED') throw cause;
      setRefusals(refusals + 1);
      return false;
    }
    if (!rewind?.paths) tellFramer(rewind ? 'rewound' : 'redone', rewind?.to.id ?? redoTarget);
    notice.value = rewind ? null : { text: t().redone };
    if (!rewind) chosenKey.value = null;
  };

  const [title, label] = !rewind
    ? [t().redoTitle, t().redo]
    : rewind.paths
      ? [t().revertTitle, t().revertFile]
      : [t().rewindTitle, t().rewind];
  const isIdle = Boolean(rewind) && preview?.written.length === 0 && preview.deleted.length === 0;
  const disabled = !preview || Boolean(open) || isIdle;
  return (
    <Modal
      {...{ title, footnote: t().safetyNote }}
      action={{ label: force ? t().overwrite : label, look: force ? 'danger' : 'primary', disabled, run }}
    >
      {rewind && (
        <p class="subject">
          {rewind.paths && <span class="muted">{t().revertHint} </span>}
          {rewind.to.title}
        </p>
      )}
      {rewind?.session && (
        <Segments label={t().scope}>
          <Button label={t().everything} pressed={!ownOnly} onClick={() => setOwnOnly(false)} />
          <Button label={t().onlySession} pressed={ownOnly} onClick={() => setOwnOnly(true)} />
        </Segments>
      )}
      {open && <Callout tone="danger" title={t().turnOpen(open.turn, sessionName(open.session))} />}
      {refusals > 0 && (
        <div role="alert">
          <Callout tone="warning" title={t().outdated} />
        </div>
      )}
      {preview ? (
        <Effects preview={asShown(preview, rewind)} />
      ) : error ? (
        <Problem error={error} />
      ) : (
        <Waiting />
      )}
    </Modal>
  );
}
