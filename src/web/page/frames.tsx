/** What the views of the main pane have around their content. */
import { ArrowLeft, X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import type { Change } from '../../api/results/index.js';
import { Pill } from './files/row.js';
import { Button } from './parts.js';
import { pane, view } from './state.js';
import { visibleName } from './text.js';
import { t } from './words.js';

/** Only a narrow window shows it. */
export function Back({ to }: { to: typeof pane.value }): JSX.Element {
  return <Button label={t().back} icon={ArrowLeft} look="quiet narrow" onClick={() => (pane.value = to)} />;
}

/** For a view that is not of the selected row. */
export function ViewHeading({ title }: { title: string }): JSX.Element {
  return (
    <header class="heading of-view">
      <Back to="rail" />
      <h1 class="grow">{title}</h1>
      <Button label={t().close} icon={X} look="quiet wide" onClick={() => (view.value = null)} />
    </header>
  );
}

interface ViewerFrameProps {
  change: Pick<Change, 'path'> & Partial<Change>;
  bar?: ComponentChildren;
  children: ComponentChildren;
}

export function ViewerFrame({ change, bar, children }: ViewerFrameProps): JSX.Element {
  const path = visibleName(change.path);
  return (
    <section class="viewer" aria-label={path}>
      <header class="bar">
        <Back to="files" />
        {change.kind && <Pill kind={change.kind} />}
        <h2 title={path}>
          <bdi>{path}</bdi>
        </h2>
        {bar}
      </header>
      <div class="content" tabIndex={0}>
        {children}
      </div>
    </section>
  );
}
