/** Revert, undo, redo and merge promise what each path holds, and choose for themselves which inode that is. */
import { expect } from 'vitest';
import { type Seen, withoutLinks } from './checks.js';
import { nameOf, newId, type Node, parentOf, Tree } from './tree.js';
import type { World } from './world.js';

/** A checkpoint's files show their inode's number in the low bits. */
const INO_LIMIT = 2 ** 34;

/** Learns which inode each node of a tree is, so that it is known again wherever it turns up. */
export async function identify({ real }: Pick<World, 'real'>, tree: Tree, top = '.'): Promise<Tree> {
  const seen: Record<string, Seen> = await real.call('walk', top, false);
  for (const [path, node] of tree.walk().slice(1)) node.ino ??= seen[path].ino % INO_LIMIT;
  return tree;
}

/** The mode, the content and the xattrs in a description. */
export function partsOf(text = ''): string[] | undefined {
  return /^(\S+) (\S+ \S+ \S+) (.*)$/s.exec(text)?.slice(1);
}

/** A merge takes each part from the side that changed it, whose file may have another inode and another path. */
function mixtureOf(byText: Map<string, Node>, text: string): Node | undefined {
  const [moded, filled, tagged] = partsOf(text)!.map(
    (part, at) => [...byText].find(([other]) => partsOf(other)![at] === part)?.[1],
  );
  return moded && filled && tagged && { ...filled, mode: moded.mode, xattrs: tagged.xattrs };
}

/** The live tree as it really is. Each file in it must be one that `sources` or the former tree has, or with `mayMix` be made of those. */
export async function observe({ real, model }: World, sources: Tree[], mayMix = false): Promise<Tree> {
  const [byText, ids] = [new Map<string, Node>(), new Map<number | undefined, number>()];
  for (const source of [...sources, model.live]) {
    const texts = withoutLinks(source);
    for (const [path, node] of source.walk()) {
      byText.set(texts[path], node);
      ids.set(node.ino, node.id);
    }
  }
  const seen: Record<string, Seen> = await real.call('walk', '.', false);
  const likeAt = (path: string): Node => {
    const text = seen[path].text.replace(/ \d+ /, ' 0 ');
    const like = byText.get(text) ?? (mayMix ? mixtureOf(byText, text) : undefined);
    expect(like, `${path} is ${seen[path].text}, as no file was`).toBeDefined();
    return { ...like!, entries: new Map(), mtime: undefined };
  };
  const tree = new Tree({ ...likeAt('.'), id: model.live.root.id, ino: model.live.root.ino });
  for (const [path, { ino }] of Object.entries(seen).slice(1)) {
    const id = ids.get(ino) ?? newId();
    ids.set(ino, id);
    tree.nodes.set(id, { ...likeAt(path), id, ino });
    tree.find(parentOf(path))!.entries.set(nameOf(path), id);
  }
  return tree;
}
