import { once } from 'node:events';
import type { WatchEvent } from '../../api/results/index.js';
import { differs } from '../../history/apply/settle.js';
import {
  type Checkpoint,
  type Epoch,
  type Ino,
  isDirectory,
  type Link,
  type Reader,
  type Session,
  type StoreEvent,
  type View,
} from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import type { Call } from './call.js';

type Untimed<E> = E extends unknown ? Omit<E, 'time'> : never;

interface Switch {
  reader: Reader;
  views: [before: View, after: View];
  event: Untimed<WatchEvent>;
}

const GATHER_MS = 50;
const [MAX_PATHS, MAX_PATH_BYTES] = [10_000, 64 << 10];

/** Turns what the store says of one branch into events. Paths are gathered for a moment, and while the client is behind. */
class Watcher {
  readonly #paths = new Set<ByteString>();
  #truncated = false;
  #timer: NodeJS.Timeout | undefined;
  #behind: Promise<void> | undefined;
  /** The two states of a switch that the kernel has yet to be told of. */
  #switch: Switch | undefined;

  constructor(
    private readonly live: Live,
    private readonly emit: Call['emit'],
  ) {}

  send(event: Untimed<WatchEvent>): void {
    this.#sendPaths();
    this.#behind = this.emit({ ...event, time: new Date().toISOString() });
  }

  observe(event: StoreEvent): void {
    if (event.type === 'delete') this.send({ type: 'delete' });
    else if (event.type === 'session') this.#announceTurn(event.session);
    else if (event.type === 'checkpoint' || event.type === 'handoff')
      this.#announce(event.type, event.checkpoint);
    else if (!('branch' in event) || event.branch !== this.live.branch.id) return;
    else if (event.type === 'edit') this.#add(this.live.head, event.links());
    else if (event.type === 'rollback') this.#beginSwitch('rollback', event.target);
    else if (event.type === 'apply') this.#beginSwitch(event.isMerge ? 'merge' : 'revert', event.target);
    else if (event.type === 'settled') this.#endSwitch();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#switch?.reader.close();
  }

  #announceTurn({ id, turns, open }: Session): void {
    if (turns > 0) this.send({ type: 'turn', session: id, turn: turns, open: open !== null });
  }

  #announce(type: 'checkpoint' | 'handoff', { name, kind, session, branch }: Checkpoint): void {
    if (branch !== this.live.branch.id) return;
    if (type === 'handoff') this.send({ type, name });
    else this.send({ type, name, kind, session: this.live.store.sessions.numbered(session)?.id ?? null });
  }

  #beginSwitch(type: 'rollback' | 'merge' | 'revert', target: Epoch | undefined): void {
    const { store, branch } = this.live;
    const reader = store.openReader();
    this.#switch?.reader.close();
    this.#switch = {
      reader,
      views: [reader.view(branch.former), reader.view(store.epochs.parentOf(branch.head))],
      event: { type, target: store.checkpoints.at(target)?.name ?? null },
    };
  }

  /** Only once the kernel has been told, so that whoever hears of it and reads a file gets the new content. */
  #endSwitch(): void {
    const ended = this.#switch;
    this.#switch = undefined;
    if (!ended) return;
    this.send(ended.event);
    void this.#addChanged(ended)
      .catch((err: unknown) => this.live.store.log.warn({ err }, 'cannot list the changed paths'))
      .finally(() => ended.reader.close());
  }

  async #addChanged({ reader, views }: Switch): Promise<void> {
    const isListed = (ino: Ino): boolean =>
      new Set(views.map((view) => String(view.find(ino)?.links))).size > 1;
    for (const ino of await reader.changedBetween(views[0].epoch, views[1].epoch)) {
      for (const view of differs(views[0].find(ino), views[1].find(ino)) ? views : []) {
        const inode = view.find(ino);
        if (inode && (!isDirectory(inode) || isListed(ino))) this.#add(view, inode.links);
      }
      await breathe();
    }
  }

  #add(view: View, links: readonly Link[]): void {
    for (const link of links) {
      const path = this.#paths.size < MAX_PATHS && view.find(link[0]) && view.pathOfLink(link);
      if (path === false || (path && path.length > MAX_PATH_BYTES)) this.#truncated = true;
      else if (path) this.#paths.add(path);
    }
    this.#timer ??= setTimeout(
      () => void Promise.resolve(this.#behind).then(() => this.#sendPaths()),
      GATHER_MS,
    );
  }

  #sendPaths(): void {
    const event = {
      type: 'change',
      paths: [...this.#paths].sort().map(toText),
      truncated: this.#truncated,
    } as const;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#paths.clear();
    this.#truncated = false;
    if (event.paths.length > 0) this.#behind = this.emit({ ...event, time: new Date().toISOString() });
  }
}

/** Sends events until the client leaves or the mount ends. */
export async function watch({ mount, emit, signal }: Call): Promise<null> {
  const live = mount.served();
  const watcher = new Watcher(live, emit);
  const unobserve = live.store.observe((event) => watcher.observe(event));
  watcher.send({ type: 'ready' });
  if (!signal.aborted) await Promise.race([once(signal, 'abort'), mount.driver!.closed]);
  unobserve();
  watcher.stop();
  return null;
}
