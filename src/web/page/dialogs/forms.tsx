import type { JSX } from 'preact';
import type { ForkInfo } from '../../../api/results/index.js';
import { post } from '../api.js';
import { timeline } from '../feed.js';
import { chosenKey, filterBy, notice, type Point } from '../state.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';
import { Modal } from './modal.js';

function textOf(form: FormData, name: string): string | undefined {
  return (form.get(name) as string).trim() || undefined;
}

export function TakeCheckpoint({ at }: { at?: Point }): JSX.Element {
  const run = async (form: FormData): Promise<void> => {
    await post('checkpoint', {
      name: textOf(form, 'name'),
      message: textOf(form, 'message'),
      pin: form.has('pin'),
      at: at?.id,
    });
    chosenKey.value = at?.id ?? null;
    filterBy(undefined);
  };
  return (
    <Modal title={t().newCheckpoint} action={{ label: t().newCheckpoint, run }}>
      {at && <p class="subject">{at.title}</p>}
      {(['message', 'name'] as const).map((name) => (
        <label class="field">
          {t()[name]}
          <input name={name} placeholder={t().optional} autocomplete="off" />
        </label>
      ))}
      <label class="check">
        <input type="checkbox" name="pin" /> {t().pinHint}
      </label>
    </Modal>
  );
}

export function Fork({ from }: { from: Point }): JSX.Element {
  const run = async (form: FormData): Promise<void> => {
    const { path } = await post<ForkInfo>('fork', { from: from.id, path: textOf(form, 'path') });
    notice.value = { text: t().forked(visibleName(path)) };
  };
  return (
    <Modal title={t().forkTitle} action={{ label: t().fork, run }}>
      <p class="subject">{from.title}</p>
      <label class="field">
        {t().directory}
        <input name="path" defaultValue={`${timeline.value!.path}-fork`} required spellcheck={false} />
      </label>
      <p class="muted">
        {t().forkHint} {t().forkPathHint}
      </p>
    </Modal>
  );
}
