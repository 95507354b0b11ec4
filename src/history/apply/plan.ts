import {
  type Ino,
  isDirectory,
  isFile,
  type Link,
  linksMissingFrom,
  ROOT,
  type Time,
  type View,
} from '../../store/index.js';
import { type ByteString, compareBytes, toText } from '../../system/bytes.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { sameContentNow } from '../diff/content.js';
import { sameAttributes } from '../diff/diff.js';
import type { Write } from '../vcs/refs/store.js';
import type { Outcome } from './draft.js';
import { PlannedTree } from './planned-tree.js';
import { isSamePlace, type Track, type Version } from './tracks.js';

function tangled(path: ByteString): EpochfsError {
  return new EpochfsError(
    'CONFLICT',
    `${toText(path)} cannot be put back, because someone else has moved the directories around it`,
    "name the paths to restore, or go back with everyone's changes",
  );
}

function keyOf({ view, ino }: Version): string {
  return `${view.epoch}/${ino}`;
}

function wereNamesOf({ inode }: Version, links: readonly Link[]): boolean {
  return linksMissingFrom(inode.links, links).length === 0;
}

/** A directory that has gone, and that a file needs again. It gets the attributes that it would have got if it had stayed. */
function revived({ last, revisions }: Track): Version {
  let { inode } = last;
  for (const { before, after, author } of revisions.toReversed())
    if (author !== 'other' && before && after && sameAttributes(after.inode, inode)) inode = before.inode;
  return { ...last, inode };
}

/**
 * Turns outcomes into an edit that is valid on the live tree, whatever state that is in. An inode comes back
 * under its own number where it can, so that it shares its extents' pages with history.
 */
export class Plan {
  readonly tree: PlannedTree;
  /** Something that is to stay stands in the way of each of these. The edit removes it. */
  readonly obstructed = new Map<Outcome, ByteString>();
  /** Where each outcome has left its file or directory. One that is missing here was to be removed, and is. */
  readonly links = new Map<Outcome, Link>();
  readonly #outcomes: Map<Track, Outcome>;
  /** Of directories, the deepest first. */
  readonly #removals: Outcome[];
  readonly #directories = new Map<Track, Ino | undefined>();
  /** Directories that have left their place, and not yet got their new one. */
  readonly #moving = new Set<Ino>();
  /** The inode that each stored version has come back as, so that hard links stay that. */
  readonly #restored = new Map<string, Ino>();
  readonly #live: View;

  constructor(
    { head, store, serveOthers }: Live,
    outcomes: Outcome[],
    private readonly mtimeOf: (outcome: Outcome) => Time,
  ) {
    this.#live = head;
    this.tree = new PlannedTree(head, () => store.reserveIno());
    this.#outcomes = new Map(outcomes.map((outcome) => [outcome.track, outcome]));
    const each = (some: Outcome[], step: (outcome: Outcome) => unknown): void => {
      for (const outcome of some) {
        step(outcome);
        serveOthers();
      }
    };
    const pending: Outcome[] = [];
    each(outcomes, (outcome) => this.#changeInPlace(outcome) || pending.push(outcome));
    each(pending, (outcome) => this.#vacate(outcome));
    const removals = pending.filter(({ live, wanted }) => live && !wanted && isDirectory(live.inode));
    this.#removals = removals.sort((a, b) => compareBytes(b.path, a.path));
    each(this.#removals, (outcome) => this.#removeIfEmpty(outcome));
    const arrivals = pending
      .filter(({ wanted }) => wanted)
      .sort((a, b) => compareBytes(a.wanted!.path, b.wanted!.path));
    each(arrivals, (outcome) => this.#place(outcome));
    // Clearing an obstacle must not have cut off a directory that was given new entries.
    const lost = arrivals.find((outcome) => !this.tree.isInside(this.links.get(outcome)![0], ROOT));
    if (lost) throw tangled(lost.wanted!.path);
  }

  /** Adds git's files. A worktree's directory may then have nothing left to be spared for. */
  write(files: Write[]): void {
    for (const file of files) this.tree.writeFile(file);
    for (const outcome of this.#removals) if (this.links.delete(outcome)) this.#removeIfEmpty(outcome);
  }

  #isThere({ ino, link }: Version): boolean {
    return ino === ROOT || this.tree.child(link) === ino;
  }

  #hasLiveContent({ live, wanted }: Outcome): boolean {
    return !wanted!.data && wanted!.view.epoch === live?.view.epoch && wanted!.ino === live.ino;
  }

  /** Changing an inode changes all its names, which is right only if they were its names then too. */
  #mayRewrite(ino: Ino, wanted: Version, links: readonly Link[]): boolean {
    const isLinked = wanted.ino === ino || wanted.data !== undefined;
    return (
      isLinked &&
      !this.tree.isRewritten(ino) &&
      (links.length === 0 || (wanted.ino === ino && wereNamesOf(wanted, links)))
    );
  }

  /**
   * Whether the live inode can stay, with the wanted attributes. Its other names get those too, so each must have been
   * its name then, or be one that someone else has given it since.
   */
  #mayKeep(outcome: Outcome, otherNames: readonly Link[]): boolean {
    if (!this.#hasLiveContent(outcome)) return false;
    const { ino, inode } = outcome.wanted!;
    if (otherNames.length === 0 || this.tree.hasAttributesOf(ino, inode)) return true;
    const own = outcome.track.revisions.filter(({ author }) => author !== 'other');
    const [then, left] = [own[0]?.before, own.at(-1)?.after];
    if (then?.ino !== ino || left?.ino !== ino) return false;
    const givenSince = linksMissingFrom(left.inode.links, outcome.live!.inode.links);
    return wereNamesOf(then, linksMissingFrom(givenSince, otherNames));
  }

  /** The inode that a version has already come back as. */
  #restoredAs(wanted: Version): Ino | undefined {
    const ino = this.#restored.get(keyOf(wanted));
    return ino !== undefined && this.tree.hasAttributesOf(ino, wanted.inode) ? ino : undefined;
  }

  #changeInPlace(outcome: Outcome): boolean {
    const { live, wanted } = outcome;
    if (!live || !wanted || !isSamePlace(live, wanted) || !this.#isThere(live)) return false;
    const otherNames = linksMissingFrom([live.link], this.tree.links(live.ino));
    const keepsContent = isDirectory(live.inode) || this.#mayKeep(outcome, otherNames);
    if (!keepsContent && this.#hasLiveContent(outcome)) return false;
    const isDone = this.#restoredAs(wanted) === live.ino;
    if (!keepsContent && !isDone && !(isFile(live.inode) && this.#mayRewrite(live.ino, wanted, otherNames)))
      return false;
    if (!isDone) this.#write(live.ino, outcome, wanted, !keepsContent);
    this.links.set(outcome, live.link);
    return true;
  }

  #write(ino: Ino, outcome: Outcome, wanted: Version, withContent: boolean): Ino {
    if (withContent) this.tree.setContent(ino, wanted);
    if (withContent) this.#restored.set(keyOf(wanted), ino);
    this.tree.setAttributes(ino, wanted.inode, isDirectory(wanted.inode) ? 'keep' : this.mtimeOf(outcome));
    return ino;
  }

  #vacate({ live, wanted }: Outcome): void {
    if (!live || !this.#isThere(live) || (isDirectory(live.inode) && !wanted)) return;
    this.tree.unlink(live.ino, live.link);
    if (isDirectory(live.inode)) this.#moving.add(live.ino);
  }

  #removeIfEmpty(outcome: Outcome): void {
    const live = outcome.live!;
    if (!this.#isThere(live)) return;
    if (this.tree.isEmpty(live.ino)) this.tree.unlink(live.ino, live.link);
    else this.links.set(outcome, live.link);
  }

  #place(outcome: Outcome): void {
    const wanted = outcome.wanted!;
    if (isDirectory(wanted.inode))
      return void this.links.set(outcome, this.tree.links(this.#directoryFor(outcome.track, outcome))[0]!);
    const link: Link = [this.#directoryFor(wanted.parent, outcome), wanted.link[1]];
    this.#clear(link, outcome);
    this.tree.link(this.#fileFor(outcome, wanted, link[0]), link);
    this.links.set(outcome, link);
  }

  /** An inode that still has other names belongs to those. It gets this one too only if it is what is wanted here. */
  #fileFor(outcome: Outcome, wanted: Version, directory: Ino): Ino {
    const known = wanted.data ? undefined : this.#restoredAs(wanted);
    if (known !== undefined) return known;
    const { tree } = this;
    const own = wanted.data && outcome.live && isFile(outcome.live.inode) ? outcome.live.ino : wanted.ino;
    const links = tree.links(own);
    if (this.#hasLiveContent(outcome)) {
      const keeps = !tree.isRewritten(own) && this.#mayKeep(outcome, links);
      return this.#write(keeps ? own : tree.newIno(), outcome, wanted, !keeps);
    }
    const isFree = this.#mayRewrite(own, wanted, links);
    if (isFree && links.length === 0) return this.#write(own, outcome, wanted, true);
    // A directory that comes back beside its moved self must share no file with that.
    const isInCopy = directory !== wanted.link[0] && this.#live.find(wanted.link[0]) !== undefined;
    if (!isFree || isInCopy || !this.#holds(own, wanted))
      return this.#write(tree.newIno(), outcome, wanted, true);
    tree.edit.setAttributes(own, { mtime: this.mtimeOf(outcome) });
    return own;
  }

  /** A file that cannot be read holds nothing. */
  #holds(ino: Ino, wanted: Version): boolean {
    return tolerating(['STORE_DAMAGED'], () => sameContentNow({ view: this.#live, ino }, wanted)) ?? false;
  }

  /** The live directory that stands for a track. It and those above it are moved or made if need be. */
  #directoryFor(track: Track, needy: Outcome): Ino {
    const missing: [Track, Version][] = [];
    let ino: Ino | undefined;
    for (let at = track; (ino = this.#placed(at, needy)) === undefined; at = missing.at(-1)![1].parent) {
      this.#directories.set(at, undefined);
      missing.push([at, this.#outcomes.get(at)?.wanted ?? revived(at)]);
    }
    for (const [at, version] of missing.reverse()) {
      const moving = at.current && this.#moving.delete(at.current.ino) ? at.current.ino : undefined;
      ino = this.#placeDirectory(moving, version, [ino, version.link[1]], needy);
      this.#directories.set(at, ino);
    }
    return ino;
  }

  /** Undefined if the directory has no place yet. One that is waiting for a place would lie inside itself. */
  #placed(track: Track, needy: Outcome): Ino | undefined {
    if (!track.last) return ROOT;
    if (this.#directories.has(track)) return this.#directories.get(track) ?? this.#refuse(needy);
    const ino = track.current?.ino;
    return ino !== undefined && this.tree.links(ino).length > 0 ? ino : undefined;
  }

  #placeDirectory(moving: Ino | undefined, version: Version, link: Link, needy: Outcome): Ino {
    const { tree } = this;
    const present = tree.child(link);
    if (moving === undefined && present !== undefined && tree.isDirectory(present)) return present;
    this.#clear(link, needy);
    // Someone else has moved its old parent into it. No force can put a directory inside itself.
    if (moving !== undefined && tree.isInside(link[0], moving)) this.#refuse(needy);
    const ino = moving ?? (tree.exists(version.ino) ? tree.newIno() : version.ino);
    if (moving === undefined) tree.setContent(ino, version);
    tree.setAttributes(ino, version.inode, 'keep');
    tree.link(ino, link);
    return ino;
  }

  #refuse({ wanted }: Outcome): never {
    throw tangled(wanted!.path);
  }

  #clear(link: Link, needy: Outcome): void {
    if (this.tree.child(link) === undefined) return;
    this.obstructed.set(needy, this.tree.pathOf(link));
    this.tree.removeTree(link);
  }
}
