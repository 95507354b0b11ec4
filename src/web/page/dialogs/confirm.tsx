/** The confirmation for an action that changes files. What it shows is done, or nothing is. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Action, Preview } from '../../shapes.js';
import { get, post, type Query, toApiError } from '../api.js';
import { timeline } from '../feed.js';
import { Callout, sessionName, Waiting } from '../parts.js';
import { useQuery } from '../query.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';
import { Effects, type Outlook } from './effects.js';
import { Modal, Problem } from './modal.js';
import { type Choices, isHalfChosen, Overlaps } from './overlaps.js';

interface ConfirmProps {
  action: Action;
  params: Query;
  /** The directory that the action is asked of, if it is not the page's. */
  place?: string;
  /** The one that it changes. */
  changes?: string;
  title: string;
  label: string;
  /** Adds to a preview, or leaves out what does not apply. */
  amend?: (preview: Preview, signal: AbortSignal) => Outlook | Promise<Outlook>;
  onDone: () => void;
  children?: ComponentChildren;
}

/** Why the preview is a new one. */
type Setback = 'outdated' | 'interrupted';

const SETBACKS: Record<string, Setback> = { PREVIEW_OUTDATED: 'outdated', SERVER_UNAVAILABLE: 'interrupted' };

function Where({ path }: { path: string }): JSX.Element | null {
  const { directories } = timeline.value!;
  if (directories.length < 2) return null;
  const isFork = path !== directories[0]!.path;
  return (
    <p class="where">
      {isFork ? t().changesFork : t().changesWorkspace} <code>{visibleName(path)}</code>
    </p>
  );
}

export function Confirm(props: ConfirmProps): JSX.Element {
  const {
    action,
    params,
    place,
    changes = place ?? timeline.value!.path,
    amend = (preview) => preview,
  } = props;
  const [setbacks, setSetbacks] = useState<Setback[]>([]);
  const [choices, setChoices] = useState<Choices>({});
  const here = changes === timeline.value!.path ? timeline.value!.openTurns[0] : undefined;
  const subject = [params, setbacks, Boolean(here)];
  useEffect(() => setChoices((old) => (Object.keys(old).length > 0 ? {} : old)), [JSON.stringify(subject)]);
  const { data, error, reload } = useQuery(subject, choices, async (signal) => {
    const query = { action, ...params, in: place, choices: JSON.stringify(choices) };
    return { preview: await amend(await get<Preview>('preview', query, signal), signal), choices };
  });
  const preview = error ? undefined : data?.preview;
  const open = here ?? preview?.openTurns[0];
  useEffect(() => void (open && !here && reload()), [timeline.value]);
  const force = Boolean(preview?.conflicts.length);

  const run = async (): Promise<false | void> => {
    try {
      await post(action, { ...params, choices, expect: preview!.stamp, force }, place);
    } catch (cause) {
      const setback = SETBACKS[toApiError(cause).code];
      if (!setback) throw cause;
      setSetbacks([...setbacks, setback]);
      return false;
    }
    props.onDone();
  };

  // An undo and a redo move through the history even if no file changes.
  const isIdle =
    action !== 'undo' && action !== 'redo' && preview?.written.length === 0 && preview.deleted.length === 0;
  const isCurrent = JSON.stringify(data?.choices) === JSON.stringify(choices);
  const disabled = !preview || !isCurrent || Boolean(open) || isIdle || isHalfChosen(choices);
  const incoming = t().sides[action === 'merge' ? 'fork' : action === 'redo' ? 'redone' : 'undone'];
  return (
    <Modal
      {...{ title: props.title, footnote: t().safetyNote }}
      action={{
        label: force ? t().overwrite : props.label,
        look: force ? 'danger' : 'primary',
        disabled,
        run,
      }}
    >
      {props.children}
      <Where path={changes} />
      {open && <Callout tone="danger" title={t().turnOpen(open.turn, sessionName(open.session))} />}
      {setbacks.length > 0 && (
        <div role="alert">
          <Callout
            tone="warning"
            title={t()[setbacks.includes('interrupted') ? 'interrupted' : 'outdated']}
          />
        </div>
      )}
      {preview ? (
        <Effects preview={preview}>
          <Overlaps files={preview.overlaps} {...{ incoming, choices }} onChange={setChoices} />
        </Effects>
      ) : error ? (
        <Problem error={error} />
      ) : (
        <Waiting />
      )}
    </Modal>
  );
}
