import { isDirectory, type View } from '../store/index.js';
import { type ByteString, fromText, joinPath, toText } from '../system/bytes.js';
import { MAX_CANDIDATES, nearest } from '../system/nearest.js';

const MAX_LEVELS = 32;

function namesIn(view: View, path: ByteString): string[] {
  const [ino, names] = [view.resolve(path), [] as string[]];
  const inode = ino === undefined ? undefined : view.inode(ino);
  if (inode && isDirectory(inode)) view.list(inode, 0, (name) => names.push(toText(name)) < MAX_CANDIDATES);
  return names;
}

/** For one who stands in a subdirectory, and gives a path from further up. */
function withoutStart(typed: ByteString, views: View[]): string | undefined {
  const names = typed.split('/').slice(-MAX_LEVELS);
  const shorter = names.map((_, at) => names.slice(at).join('/')).filter((path) => path !== typed);
  const found = shorter.find((path) => views.some((view) => view.resolve(path) !== undefined));
  return found && toText(found);
}

function respelled(typed: ByteString, views: View[]): string | undefined {
  let path = '' as ByteString;
  for (const name of toText(typed).split('/')) {
    const isRight = views.some((view) => view.resolve(joinPath(path, fromText(name))) !== undefined);
    const names = isRight ? [] : new Set(views.flatMap((view) => namesIn(view, path)));
    const meant = isRight ? name : nearest(name, [...names]);
    if (meant === undefined) return undefined;
    path = joinPath(path, fromText(meant));
  }
  return path === typed ? undefined : toText(path);
}

/** The path that one of the views has, and that a mistyped one may have meant. It starts at the root. */
export function nearestPath(typed: ByteString, views: View[]): string | undefined {
  return respelled(typed, views) ?? withoutStart(typed, views);
}
