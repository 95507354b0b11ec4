import { signal } from '@preact/signals';
import { CircleAlert, CircleCheck, Redo2, RotateCcw, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Timeline } from '../../api/results/index.js';
import { connected, failure, serverAnswers, timeline } from './feed.js';
import { Button, explain, sessionName } from './parts.js';
import { titleOf } from './rows.js';
import { dialog, notice } from './state.js';
import { visibleName } from './text.js';
import { t } from './words.js';

const NOTICE_MS = 10_000;

const dismissed = signal('');

function inWords({ from, to, paths, session }: NonNullable<Timeline['rewound']>): string {
  const names = paths && visibleName(paths.join(', '));
  // Where no checkpoint has the result, as after the undo of a hunk, the step leads to where it began.
  if (from === to.id || (names && session)) return names ? t().tookBackIn(names) : t().tookBack;
  if (session) return t().tookBackOf(sessionName(session), titleOf(to));
  return names ? t().reverted(names, titleOf(to)) : t().rewound(titleOf(to));
}

/** It comes from the server, so it outlasts a reload, and also follows an undo that was made elsewhere. */
function Rewound(): JSX.Element | null {
  const { rewound, mounted } = timeline.value!;
  const key = JSON.stringify([rewound?.from, rewound?.to.id, rewound?.paths]);
  if (!rewound || !mounted || dismissed.value === key) return null;
  return (
    <div class="banner" role="status">
      <RotateCcw />
      <span class="text">{inWords(rewound)}</span>
      <Button label={t().redo} icon={Redo2} onClick={() => (dialog.value = { type: 'redo' })} />
      <span class="grow" />
      <Button label={t().dismiss} icon={X} look="quiet" onClick={() => (dismissed.value = key)} />
    </div>
  );
}

function Notice(): JSX.Element | null {
  useEffect(() => {
    const timer = notice.value?.isError ? undefined : setTimeout(() => (notice.value = null), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice.value]);
  if (!notice.value) return null;
  const { text, isError, redoIn: place } = notice.value;
  return (
    <div class={`banner ${isError ? 'danger' : 'good'}`} role={isError ? 'alert' : 'status'}>
      {isError ? <CircleAlert /> : <CircleCheck />}
      <span class="grow">{text}</span>
      {place && (
        <Button label={t().redo} icon={Redo2} onClick={() => (dialog.value = { type: 'redo', place })} />
      )}
      <Button label={t().dismiss} icon={X} look="quiet" onClick={() => (notice.value = null)} />
    </div>
  );
}

export function Banners(): JSX.Element {
  const isSilent = connected.value && !serverAnswers.value;
  const problem = failure.value
    ? explain(failure.value)
    : isSilent && { title: t().silent, hint: t().silentHint };
  return (
    <>
      {(problem || !timeline.value!.mounted) && (
        <div class="banner warning" role="alert">
          <CircleAlert />
          <span class="grow">
            {problem ? [<strong>{problem.title}</strong>, ' ', problem.hint] : t().unmounted}
          </span>
        </div>
      )}
      <Rewound />
      <Notice />
    </>
  );
}
