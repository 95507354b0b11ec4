/** Follows each file and directory along a way through the history: through renames, and through saving by a rename. */
import { type Ino, isDirectory, isFile, type Reader, ROOT, type View } from '../../store/index.js';
import { type ByteString, compareBytes, joinPath } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import type { Classifier } from '../classes.js';
import { namesBetween, type Side, sideOf, type Splits } from '../diff/diff.js';
import { pairRenamed } from '../diff/renames.js';
import { type Author, authorOf, type Hop, jointly } from './hops.js';

/** Its place is a directory and a name, so it goes wherever that directory does. */
export interface Version extends Side {
  parent: Track;
}

/** What one hop did to a track. */
export interface Revision {
  before?: Version;
  after?: Version;
  author: Author;
  hop: Hop;
}

/** One name of a file, or a directory, as people think of it. Its inode may change. */
export class Track {
  readonly revisions: Revision[] = [];
  /** At the end of the way so far. The root has none. */
  current: Version | undefined;
  /** The last version that it had. */
  last!: Version;
  /** What `livePathOf` has found. */
  livePath: ByteString | undefined;
  /** The tracks that have left this directory and not gone to another, by kind and name. */
  readonly departed = new Map<string, Track>();

  set(version: Version): this {
    this.current = this.last = version;
    return this;
  }
}

export function isSamePlace(a: Version, b: Version): boolean {
  return a.parent === b.parent && a.link[1] === b.link[1];
}

function placeKey({ inode, link }: Side): string {
  return `${isDirectory(inode) ? 'd' : 'f'}${link[1]}`;
}

function authorOfSide(hop: Hop, { ino, carrier }: Side): Author {
  const own = authorOf(hop, ino);
  // What a directory took along is the work of whoever moved it, unless it has changed too.
  const isChanged = typeof hop.authors === 'string' || hop.authors.has(ino);
  return carrier === undefined
    ? own
    : isChanged
      ? jointly(own, authorOf(hop, carrier))
      : authorOf(hop, carrier);
}

export class Tracks {
  readonly root = new Track();
  /** Those that have any revision. */
  readonly changed = new Set<Track>();
  readonly #directories = new Map<Ino, Track>([[ROOT, this.root]]);
  /** The root's mode, owner and xattrs. They are an entry of `root` that has no name, and never comes, goes or moves. */
  readonly #rootAttributes = new Track();
  /** By the link that each has at present. */
  readonly #files = new Map<string, Track>();
  /** By the inode that each had when it went. */
  readonly #departed = new Map<Ino, Track[]>();
  /** The tracks that have lost their place in the hop under way, with the version that they had. */
  #lost = new Map<Track, Version>();

  private constructor(
    private readonly reader: Reader,
    private readonly classes: Classifier,
  ) {}

  static async along(reader: Reader, classes: Classifier, hops: Hop[]): Promise<Tracks> {
    const tracks = new Tracks(reader, classes);
    for (const hop of hops) await tracks.#follow(hop);
    return tracks;
  }

  async #follow(hop: Hop): Promise<void> {
    const splits = this.#splitsOf(hop);
    const names = await namesBetween(this.reader, hop.from, hop.to, hop.excluded);
    const isExpanded = names.crossesExclusion || names.moved.some(([before, after]) => splits(before, after));
    if (isExpanded) await names.expand();
    const kept: [[Track, Version], Side][] = [];
    for (const [before, after] of names.kept.values()) {
      kept.push([this.#trackOf(before), after]);
      await breathe();
    }
    this.#lost = new Map();
    for (const side of names.lost.values()) await this.#lose(...this.#trackOf(side));
    const gained = [...names.gained.values()].sort((a, b) => compareBytes(a.path, b.path));
    this.#gainDirectories(
      hop,
      gained.filter(({ inode }) => isDirectory(inode)),
      isExpanded,
    );
    await this.#gainFiles(
      hop,
      gained.filter(({ inode }) => !isDirectory(inode)),
      splits,
    );
    for (const [[track, before], after] of kept) {
      this.#revise(hop, track, before, this.#versionOf(after));
      await breathe();
    }
    for (const [track, before] of this.#lost) {
      this.#revise(hop, track, before, undefined);
      await breathe();
    }
  }

  /** A repository moves with the directory that holds it, but nothing moves into, out of or as one. */
  #splitsOf({ filter }: Hop): (before: Side, after: Side) => boolean {
    const rootOf = ({ path, inode }: Side): ByteString | undefined => {
      const found = this.classes.classify(path, isDirectory(inode));
      return found.kind === 'vcs' ? found.root : undefined;
    };
    const splits: Splits = filter?.splits ?? (() => false);
    return (before, after) => rootOf(before) !== rootOf(after) || splits(before.path, after.path);
  }

  #directoryOf(view: View, ino: Ino): Track {
    const unknown: Ino[] = [];
    for (let at = ino; !this.#directories.has(at); at = view.inode(at).links[0]![0]) unknown.push(at);
    for (const at of unknown.reverse())
      this.#directories.set(at, new Track().set(this.#versionOf(sideOf(view, at, view.inode(at).links[0]!))));
    return this.#directories.get(ino)!;
  }

  #versionOf(side: Side): Version {
    return { ...side, parent: this.#directoryOf(side.view, side.link[0]) };
  }

  /** For a side that the hop starts from. */
  #trackOf(side: Side): [Track, Version] {
    const version = this.#versionOf(side);
    if (side.ino === ROOT) return [this.#rootAttributes, version];
    const known = isDirectory(side.inode)
      ? this.#directoryOf(side.view, side.ino)
      : this.#files.get(side.link.join('/'));
    return [known ?? new Track().set(version), version];
  }

  #lose(track: Track, version: Version): Promise<void> | undefined {
    [track.current, track.last] = [undefined, version];
    this.#lost.set(track, version);
    this.#files.delete(version.link.join('/'));
    version.parent.departed.set(placeKey(version), track);
    if (!this.#departed.get(version.ino)?.push(track)) this.#departed.set(version.ino, [track]);
    return breathe();
  }

  #atPlaceOf(version: Version): Track | undefined {
    const track = version.parent.departed.get(placeKey(version));
    return track && !track.current && isSamePlace(track.last, version) ? track : undefined;
  }

  #withInodeOf({ ino }: Side): Track | undefined {
    return this.#departed.get(ino)?.findLast((track) => !track.current && track.last.ino === ino);
  }

  /** A directory is known by its inode, and failing that by its place. Parents come first. */
  #gainDirectories(hop: Hop, sides: Side[], isExpanded: boolean): void {
    const moved = new Map(sides.map((side) => [side, isExpanded ? undefined : this.#withInodeOf(side)]));
    const spokenFor = new Set(moved.values());
    for (const side of sides) {
      const version = this.#versionOf(side);
      const replaced = this.#atPlaceOf(version);
      const track = moved.get(side) ?? (replaced && !spokenFor.has(replaced) ? replaced : new Track());
      this.#directories.set(side.ino, track);
      this.#gain(hop, track, version);
    }
  }

  /** Editors save by replacing the inode, so for a file the same place counts before the same inode. */
  async #gainFiles(hop: Hop, sides: Side[], splits: (before: Side, after: Side) => boolean): Promise<void> {
    let waiting = sides.map((side) => this.#versionOf(side));
    const claim = async (find: (version: Version) => Track | undefined | false): Promise<void> => {
      const rest: Version[] = [];
      for (const version of waiting) {
        const track = find(version);
        if (track && (isSamePlace(track.last, version) || !splits(track.last, version)))
          this.#gain(hop, track, version);
        else rest.push(version);
        await breathe();
      }
      waiting = rest;
    };
    const justLost = (track: Track | undefined): Track | false =>
      track !== undefined && this.#lost.has(track) && track;
    await claim((version) => justLost(this.#atPlaceOf(version)));
    await claim((version) => this.#withInodeOf(version));
    await claim((version) => this.#atPlaceOf(version));
    const similar = await this.#similarTo(hop, waiting);
    await claim((version) => similar.get(version));
    for (const version of waiting) this.#gain(hop, new Track(), version);
  }

  /** A file that was moved and then saved by a rename has only its content left to be known by. */
  async #similarTo(hop: Hop, gained: Version[]): Promise<Map<Side, Track | undefined>> {
    const isSource = ({ path, inode }: Side): boolean =>
      isFile(inode) && this.classes.classify(path, false).kind === 'source';
    const matters = ([track, version]: [Track, Version]): boolean =>
      isSource(version) &&
      [authorOfSide(hop, version), ...track.revisions.map(({ author }) => author)].some(
        (author) => author !== 'other',
      );
    const lost = new Map<Side, Track>(
      (gained.length > 0 ? [...this.#lost] : []).filter(matters).map(([track, version]) => [version, track]),
    );
    const pairs = lost.size > 0 ? await pairRenamed([...lost.keys()], gained.filter(isSource)) : [];
    return new Map(pairs.map(([before, after]) => [after, lost.get(before)]));
  }

  #gain(hop: Hop, track: Track, after: Version): void {
    const before = this.#lost.get(track);
    this.#lost.delete(track);
    // One writer has removed it, and another has made it again.
    const isTwo =
      before && before.ino !== after.ino && authorOfSide(hop, before) !== authorOfSide(hop, after);
    if (isTwo) this.#revise(hop, track, before, undefined);
    this.#revise(hop, track, isTwo ? undefined : before, after);
  }

  #revise(hop: Hop, track: Track, before: Version | undefined, after: Version | undefined): void {
    track.revisions.push({ before, after, hop, author: authorOfSide(hop, (after ?? before)!) });
    this.changed.add(track);
    if (after) track.set(after);
    if (after && !isDirectory(after.inode)) this.#files.set(after.link.join('/'), track);
  }
}

/** Where a track is in the tree at the end of the way, or where it would be. */
export function livePathOf(live: View, track: Track): ByteString {
  const gone = new Set<Track>();
  let at = track;
  for (; at.livePath === undefined && !at.current && at.last && !gone.has(at); at = at.last.parent)
    gone.add(at);
  let path = at.livePath ?? (at.current ? live.pathOfLink(at.current.link) : '');
  // The last places of directories that went at different times can form a cycle, whose paths depend on where it is entered.
  const isCycle = gone.has(at);
  for (const below of [...gone].reverse()) {
    path = joinPath(path, below.last.link[1]);
    if (!isCycle) below.livePath = path;
  }
  return path;
}
