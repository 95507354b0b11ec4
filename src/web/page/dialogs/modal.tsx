import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type ApiError, toApiError } from '../api.js';
import { reload } from '../feed.js';
import { Button, Callout, explain, Original, Spinner } from '../parts.js';
import { dialog } from '../state.js';
import { t } from '../words.js';

interface ModalProps {
  title: string;
  /** The dialog closes when `run` has succeeded, unless that gives false. */
  action?: {
    label: string;
    look?: string;
    disabled?: boolean;
    run: (form: FormData) => Promise<false | void>;
  };
  footnote?: string;
  children: ComponentChildren;
}

/** The list is brought up to date before a dialog closes, unless that takes long. */
function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 3000));
}

export function Problem({ error }: { error: ApiError }): JSX.Element {
  const { title, hint, original } = explain(error);
  return (
    <div role="alert">
      <Callout tone="danger" title={title}>
        <p>{hint}</p>
        <Original text={original} />
      </Callout>
    </div>
  );
}

export function Modal({ title, action, footnote, children }: ModalProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const close = (): void => element.current?.close();
  useLayoutEffect(() => element.current!.showModal(), []);

  const submit = async (form: HTMLFormElement): Promise<void> => {
    setBusy(true);
    setError(undefined);
    try {
      if ((await action!.run(new FormData(form))) !== false)
        await Promise.race([reload(), pause()]).then(close);
    } catch (cause) {
      setError(toApiError(cause));
    }
    setBusy(false);
  };

  return (
    <dialog
      ref={element}
      aria-label={title}
      onCancel={(event) => busy && event.preventDefault()}
      onClose={() => (dialog.value = null)}
    >
      <form onSubmit={(event) => (event.preventDefault(), void submit(event.currentTarget))}>
        <h2>{title}</h2>
        <div class="body">
          {error && <Problem error={error} />}
          {children}
        </div>
        <footer>
          <span class="grow muted">{footnote}</span>
          <Button label={action ? t().cancel : t().close} disabled={busy} onClick={close} />
          {action && (
            <button class={`button ${action.look ?? 'primary'}`} disabled={busy || action.disabled}>
              {busy && <Spinner />}
              {action.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
