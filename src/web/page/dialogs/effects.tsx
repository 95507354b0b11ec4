/** What an action would do, as its confirmation lists it. */
import { GitCommitHorizontal } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import type { Change, FileStat } from '../../../api/results/index.js';
import type { Preview } from '../../shapes.js';
import { timeline } from '../feed.js';
import { Size, Writers } from '../files/row.js';
import { count } from '../locales/count.js';
import { Callout, Head, Items, Session } from '../parts.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';

export interface Outlook extends Preview {
  /** How the file to be reverted has changed since the version that the user saw. */
  unseen?: FileStat[];
}

export function Group({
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

function rootOf(path: string, roots: Set<string>): string | undefined {
  for (let at = path; at !== ''; at = at.slice(0, Math.max(at.lastIndexOf('/'), 0)))
    if (roots.has(at)) return at;
  return undefined;
}

interface PathsProps {
  paths: (string | Change)[];
  /** The ignored directories. Each is one line, after all other paths. */
  ignored: string[];
  look?: string;
}

function Paths({ paths, ignored, look }: PathsProps): JSX.Element {
  const [roots, folded] = [new Set(ignored), new Map<string, number>()];
  const sources = paths
    .map((one): Pick<Change, 'path' | 'sessions'> => (typeof one === 'string' ? { path: one } : one))
    .filter(({ path }) => {
      const root = rootOf(path, roots);
      if (root !== undefined) folded.set(root, (folded.get(root) ?? 0) + 1);
      return root === undefined;
    });
  const line = ({ path, sessions }: (typeof sources)[number]): ComponentChildren => [
    <code class={look}>{visibleName(path)}</code>,
    sessions && <Writers sessions={sessions} />,
  ];
  const foldedLine = ([root, size]: [string, number]): ComponentChildren => [
    <code class={look}>{visibleName(root)}/</code>,
    <span class="muted">{t().ignoredPaths(size)}</span>,
  ];
  return (
    <>
      {sources.length > 0 && <Items items={sources} render={line} />}
      {folded.size > 0 && <Items items={[...folded]} render={foldedLine} />}
    </>
  );
}

function Warnings({ preview }: { preview: Outlook }): JSX.Element {
  const { conflicts, unseen = [], headMoved, ignored, commits } = preview;
  const named = new Set([...conflicts, ...unseen.map(({ path }) => path)]);
  const overwritten = preview.overwritten.filter(({ path }) => !named.has(path));
  const unseenLine = (file: FileStat): ComponentChildren => [
    <code class="grow">{visibleName(file.path)}</code>,
    <Size file={file} />,
    <Writers sessions={file.sessions} />,
  ];
  return (
    <>
      {unseen.length > 0 && (
        <Callout tone="warning" title={t().unseen}>
          <Items items={unseen} render={unseenLine} />
        </Callout>
      )}
      {conflicts.length > 0 && (
        <Callout tone="danger" title={`${t().conflicts} (${count(conflicts.length)})`}>
          <Paths paths={conflicts} ignored={ignored} />
        </Callout>
      )}
      {overwritten.length > 0 && (
        <Callout tone="warning" title={`${t().overwritten} (${count(overwritten.length)})`}>
          <Paths paths={overwritten} ignored={ignored} />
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
      {commits && (
        <Callout tone="warning" title={t().commitsStay} icon={GitCommitHorizontal}>
          <Head head={commits} />
        </Callout>
      )}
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

export function Effects({
  preview,
  children,
}: {
  preview: Outlook;
  children: ComponentChildren;
}): JSX.Element {
  const { written, deleted, droppedTurns, ignored, merged, kept, left = [], git = [] } = preview;
  const isIdle = written.length + deleted.length === 0;
  const settled = new Set(preview.overlaps?.map(({ path }) => path));
  const lists = { merged: merged.filter((path) => !settled.has(path)), kept, left, gitStays: git };
  return (
    <>
      <Warnings preview={isIdle ? { ...preview, headMoved: null } : preview} />
      {children}
      {isIdle ? (
        <p class="muted">{t().nothingToDo}</p>
      ) : (
        <div class="columns">
          <Group title={t().toWrite} size={written.length}>
            <Paths paths={written} ignored={ignored} />
          </Group>
          <Group title={t().toDelete} size={deleted.length}>
            <Paths paths={deleted} ignored={ignored} look="minus" />
          </Group>
        </div>
      )}
      {Object.entries(lists).map(([name, items]) => (
        <Group title={t()[name as keyof typeof lists]} size={items.length}>
          <Items items={items} />
        </Group>
      ))}
      <Group title={t().laterTurns} size={isIdle ? 0 : droppedTurns.length}>
        <Items
          items={droppedTurns}
          render={({ session, turn }) => [<Prompt {...{ session, turn }} />, <Session id={session} />]}
        />
      </Group>
    </>
  );
}
