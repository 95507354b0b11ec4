/** Finds the state that the files were in at a time, and selects it in the rail. */
import { batch } from '@preact/signals';
import type { JSX } from 'preact';
import type { StateInfo } from '../../../api/results/index.js';
import { get } from '../api.js';
import { reload, session, timeline } from '../feed.js';
import { epochOf, expanded, momentKey, statesOf } from '../rail/moments.js';
import { detail } from '../settings.js';
import { choose, rows } from '../state.js';
import { t } from '../words.js';
import { Modal } from './modal.js';

async function goTo(time: string): Promise<void> {
  const asked = `@${time.trim().replace(/^@/, '')}`;
  const { ref } = (await get<StateInfo[]>('states', { from: asked, to: asked }))[0]!;
  session.value = undefined;
  await reload();
  if (epochOf(timeline.value!.checkpoints.at(-1)!.id) > epochOf(ref)) await reload(Infinity);
  const fork = timeline.value!.head?.fork;
  const later = rows.value.filter(
    ({ id, owner, checkpoint }) =>
      !owner && epochOf(id) >= epochOf(ref) && (!checkpoint?.fork || checkpoint.fork === fork),
  );
  const row = later.at(-1) ?? rows.value[0]!;
  if (row.id === ref || !row.base) return choose(row.key);
  const states = await statesOf(row, rows.value);
  // A state that does not differ from the one before it is not listed.
  const found = states.slice(1).findLast((state) => epochOf(state.ref) <= epochOf(ref));
  batch(() => {
    if (found) expanded.value = { key: row.key, states };
    else if (!rows.value.some(({ id }) => id === states[0]!.ref)) detail.value = 'all';
    choose(found ? momentKey(found.ref) : (rows.value.find(({ id }) => id === states[0]!.ref) ?? row).key);
  });
}

export function GoToTime(): JSX.Element {
  const run = (form: FormData): Promise<void> => goTo(form.get('time') as string);
  return (
    <Modal title={t().goToTime} action={{ label: t().show, run }}>
      <label class="field">
        {t().time}
        <input name="time" placeholder="10m" required autocomplete="off" spellcheck={false} />
      </label>
      <p class="muted">{t().timeHint}</p>
    </Modal>
  );
}
