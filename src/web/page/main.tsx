import { effect } from '@preact/signals';
import { History, Moon, PanelLeft, Plus, Redo2, Sun, SunMoon } from 'lucide-preact';
import { type JSX, render } from 'preact';
import 'react-diff-view/style/index.css';
import { Banners } from './banners.js';
import { Fork, TakeCheckpoint } from './dialogs/forms.js';
import { GoToTime } from './dialogs/time.js';
import { Redo, Rewind, UndoHunk, UndoTurn } from './dialogs/undo.js';
import { UsageDialog } from './dialogs/usage.js';
import { connected, failure, follow, reload, serverAnswers, timeline } from './feed.js';
import { Discard, Merge } from './forks/dialogs.js';
import { Forks } from './forks/forks.js';
import { DeletedFiles } from './history/deleted.js';
import { FileHistory } from './history/versions.js';
import { navigate } from './navigation.js';
import { Button, Empty, Failure, Waiting } from './parts.js';
import { Rail } from './rail/rail.js';
import { Review } from './review.js';
import { language, railWidth, theme } from './settings.js';
import { type Dialog, dialog, type DialogOf, pane, picking, railHidden, selected, view } from './state.js';
import './styles/base.css';
import './styles/diff.css';
import './styles/layout.css';
import './styles/history.css';
import './styles/forks.css';
import './styles/narrow.css';
import './styles/panels.css';
import { splitPath, visibleName } from './text.js';
import { t } from './words.js';

const NEXT_THEME = { system: 'light', light: 'dark', dark: 'system' } as const;
const THEME_ICONS = { system: SunMoon, light: Sun, dark: Moon };

function workspaceName(): string {
  return splitPath(visibleName(timeline.value?.path ?? ''))[1];
}

function connectionState(): keyof ReturnType<typeof t>['connection'] {
  if (!connected.value) return 'connecting';
  if (!serverAnswers.value || failure.value) return 'silent';
  return timeline.value?.mounted ? 'live' : 'unmounted';
}

function TopBar(): JSX.Element {
  const state = connectionState();
  const own = timeline.value?.directories.find(({ path }) => path === timeline.value!.path);
  return (
    <header class="top">
      <img src="icon.svg" alt="" width={22} height={22} />
      <strong class="brand">epochfs</strong>
      {timeline.value && (
        <>
          <span class="workspace" title={visibleName(timeline.value.path)}>
            {workspaceName()}
          </span>
          <span class={`connection ${state}`} role="status">
            {t().connection[state]}
          </span>
        </>
      )}
      <span class="grow" />
      {own?.mounted && own.canRedo && (
        <Button
          label={t().redo}
          icon={Redo2}
          look="shrinks"
          onClick={() => (dialog.value = { type: 'redo' })}
        />
      )}
      {timeline.value?.mounted && (
        <Button
          label={t().newCheckpoint}
          icon={Plus}
          look="shrinks"
          onClick={() => (dialog.value = { type: 'checkpoint' })}
        />
      )}
      {selected.value && (
        <Button
          {...{ label: t().hideRail, icon: PanelLeft, look: 'quiet wide', pressed: railHidden.value }}
          onClick={() => (railHidden.value = !railHidden.value)}
        />
      )}
      <Button
        label={t().otherLanguage}
        look="plain"
        onClick={() => (language.value = language.value === 'en' ? 'zh' : 'en')}
      />
      <Button
        {...{ label: t().themes[theme.value], icon: THEME_ICONS[theme.value], look: 'quiet' }}
        onClick={() => (theme.value = NEXT_THEME[theme.value])}
      />
    </header>
  );
}

const DIALOGS: { [Type in Dialog['type']]: (props: DialogOf<Type>) => JSX.Element } = {
  ...{
    rewind: Rewind,
    undo: UndoTurn,
    hunk: UndoHunk,
    redo: Redo,
    fork: Fork,
    merge: Merge,
    discard: Discard,
  },
  ...{ checkpoint: TakeCheckpoint, usage: UsageDialog, time: GoToTime },
};

function OpenDialog(): JSX.Element | null {
  const open = dialog.value;
  const Shown = open && (DIALOGS[open.type] as (props: Dialog) => JSX.Element);
  return Shown && <Shown {...open} />;
}

function Main(): JSX.Element {
  const [shown, row] = [view.value, selected.value];
  if (shown?.type === 'history') return <FileHistory path={shown.path} at={shown.ref} place={shown.place} />;
  if (shown?.type === 'deleted') return <DeletedFiles />;
  if (shown?.type === 'forks') return <Forks />;
  if (row) return <Review row={row} />;
  return (
    <main>
      <Empty icon={History} title={t().noCheckpoints} hint={t().noCheckpointsHint} />
    </main>
  );
}

function Workspace(): JSX.Element {
  if (!timeline.value)
    return failure.value ? <Failure error={failure.value} retry={() => void reload()} /> : <Waiting />;
  const row = selected.value;
  return (
    <>
      <Banners />
      <div
        class={railHidden.value && row && !picking.value ? 'panes no-rail' : 'panes'}
        data-pane={row || view.value ? pane.value : 'none'}
        style={{ '--rail': `${railWidth.value}px` }}
      >
        <Rail />
        <Main />
      </div>
      <OpenDialog />
    </>
  );
}

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  document.documentElement.lang = language.value === 'zh' ? 'zh-Hans' : 'en';
  document.title = [workspaceName(), 'epochfs'].filter(Boolean).join(' · ');
});
navigate();
follow();
render(
  <>
    <TopBar />
    <Workspace />
  </>,
  document.body,
);
