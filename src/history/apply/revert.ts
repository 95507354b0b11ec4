/** Going back to a checkpoint: with everyone's changes since, or with one session's. */
import {
  type Checkpoint,
  type Epoch,
  isDirectory,
  NO_INO,
  NO_SESSION,
  type Reader,
  type SessionNumber,
  type View,
} from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { Classifier } from '../classes.js';
import { covers, PathFilter, type Paths } from '../diff/scope.js';
import type { Scope } from '../diff/selection.js';
import { Excluded } from '../exclusions/excluded.js';
import { unsentIn } from '../exclusions/unsent.js';
import { Lineage } from '../lineage.js';
import { databaseFiles } from '../locks.js';
import { isPartial } from '../moments/resolve.js';
import { type Applied, carryOut } from './apply.js';
import { isDatabase } from './databases.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';
import { hasOwn, type Hop, hopAlong } from './hops.js';

export function onlyOf({ checkpoints }: Reader, checkpoint: Checkpoint): Paths {
  return checkpoints.detailsOf(checkpoint).only ?? null;
}

function intersect(a: Paths, b: Paths): Paths {
  return a && b ? [...a.filter((path) => covers(b, path)), ...b.filter((path) => covers(a, path))] : (a ?? b);
}

/** A database goes back with its logs. */
function withItsLogs(view: View, path: ByteString): ByteString[] {
  return isDatabase(view, path) ? databaseFiles(path) : [path];
}

/** A target on another line is left by way of the last state that both lines had. */
async function sessionHops(
  reader: Reader,
  target: Epoch,
  present: Epoch,
  session: SessionNumber,
): Promise<Hop[]> {
  const lineage = new Lineage(reader, present, target);
  const { spans } = lineage;
  const shared = new Set([present, ...spans.map(({ from }) => from)]);
  const back = shared.has(target)
    ? []
    : new Lineage(reader, target).spans.filter(({ to }) => !shared.has(to)).reverse();
  const fork = back.at(-1)?.from ?? target;
  const hops: Hop[] = [];
  for (const span of back)
    hops.push(
      await hopAlong(reader, { ...span, from: span.to, to: span.from }, (_, writer) => writer === session),
    );
  for (const span of spans.filter(({ from }) => from >= fork))
    hops.push(
      await hopAlong(
        reader,
        span,
        (epoch, writer) => writer === session && !lineage.cancelsOut(epoch, writer, fork),
      ),
    );
  return hops.filter(hasOwn);
}

/** With `isWhole`, the history goes on from the target, as if the changes since had not been made. */
export async function revertAction(
  reader: Reader,
  target: Checkpoint,
  present: Epoch,
  { session, paths }: Scope,
  isWhole: boolean,
): Promise<Action> {
  const named = paths?.flatMap((path) => withItsLogs(reader.view(present), path));
  const filterOf = ({ to }: Hop): PathFilter | undefined =>
    named && new PathFilter(named, reader.view(target.epoch), reader.view(to));
  const hops: Hop[] =
    session === NO_SESSION
      ? [{ from: target.epoch, to: present, authors: 'own', excluded: unsentIn(reader, target) }]
      : await sessionHops(reader, target.epoch, present, session);
  return {
    hops: hops.map((hop) => ({ ...hop, filter: filterOf(hop) })),
    session,
    vcs: session === NO_SESSION ? 'stays' : 'turn',
    overwrites: session === NO_SESSION || undefined,
    isOpenEnded: true,
    target,
    source: target.epoch,
    // A partial moment is no checkpoint, so the history cannot go on from it.
    record: (previous) => ({
      takenBack: isWhole && !isPartial(reader, target.epoch) ? { epoch: target.epoch, session } : undefined,
      undone: [
        {
          state: previous,
          target: isPartial(reader, target.epoch) ? previous : target.epoch,
          scope: { session, paths: paths && [...paths] },
        },
      ],
    }),
  };
}

/** A path that was asked for by name is never passed over in silence. */
function checkRestorable(
  { live: { head, store }, root, reader }: ApplyContext,
  path: ByteString,
  target: Checkpoint,
  only: Paths,
): void {
  const [inode] = [store.view(target.epoch), head].flatMap(
    (view) => view.find(view.resolve(path) ?? NO_INO) ?? [],
  );
  const refuse = (reason: string, hint = '`epochfs cat` prints a file from any checkpoint'): never => {
    throw new EpochfsError('INVALID_PATH', `cannot revert ${toText(path)}: ${reason}`, hint);
  };
  const isTree = !!inode && isDirectory(inode);
  if (Excluded.of(store)?.covers(path, isTree))
    refuse('it has no history', '`epochfs exclude --list` shows the rules');
  if (unsentIn(reader, target)?.covers(path, isTree))
    refuse(`it was not sent with ${target.name}`, '`epochfs log PATH` lists the versions that are here');
  if (inode?.dropped) refuse('that version is not kept', '`epochfs log PATH` lists those that are');
  const then = new Classifier([head, store.view(target.epoch)], root).classify(path, isTree);
  if (isPartial(store, target.epoch) && then.kind === 'ignored' && (then.root !== path || isTree))
    refuse("the ignored directories of that moment did not fit the moments' budget");
  const found = new Classifier([head], root).classify(path, true);
  if (found.kind === 'vcs' && head.resolve(found.root) !== undefined)
    refuse(`a revert leaves ${toText(found.root)} as it is`);
  if (intersect([path], only)!.length === 0)
    refuse(`${target.name} was taken only for ${only!.map(toText).join(', ')}`);
}

export function revert(
  context: ApplyContext,
  target: Checkpoint,
  { session, paths }: Scope,
): Promise<Applied> {
  const { reader } = context;
  const only = onlyOf(reader, target);
  for (const path of paths ?? []) checkRestorable(context, path, target, only);
  const scope = { session, paths: intersect(paths, only) };
  return carryOut(context, async (present) =>
    evaluate(context, [await revertAction(reader, target, present, scope, scope.paths === null)], present),
  );
}
