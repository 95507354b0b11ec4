import { expect, test } from 'vitest';
import { count, mounted, NO_TIME_LIMIT } from '../support/index.js';

const ROUNDS = count('MOVE_ROUNDS', 3, 400);

/** A few names and many moves, so that renames cross, nest and replace each other. */
const scramble = (seed: number) => `
  import random, shutil, contextlib
  random.seed(${seed})
  def everything():
      return sorted(os.path.join(top, name) for top, dirs, files in os.walk('.') for name in dirs + files)
  def anywhere():
      parents = ['.'] + [path for path in everything() if os.path.isdir(path) and not os.path.islink(path)]
      return os.path.join(random.choice(parents), random.choice('abc'))
  def write(path):
      if not os.path.islink(path):
          with open(path, random.choice('aw')) as file: file.write(random.choice(['x\\n', 'y\\r\\n', 'z', '\\0']))
  for _ in range(random.choice([3, 8, 25])):
      old = random.choice(everything() or ['a'])
      with contextlib.suppress(OSError):
          random.choice([
              lambda: os.mkdir(anywhere()), lambda: os.mkdir(anywhere()), lambda: write(anywhere()), lambda: write(anywhere()),
              lambda: write(old), lambda: os.rename(old, anywhere()), lambda: os.rename(old, anywhere()),
              lambda: os.rename(old, anywhere()), lambda: os.unlink(old), lambda: os.symlink('nowhere', anywhere()),
              lambda: os.link(old, anywhere(), follow_symlinks=False), lambda: random.random() < 0.3 and shutil.rmtree(old),
              lambda: os.path.isfile(old) and os.chmod(old, random.choice([0o644, 0o755])),
          ])()`;

const filesOf = (tree: Record<string, string>) =>
  Object.entries(tree).filter(([, entry]) => !entry.startsWith('d'));

test('revert, redo and the patch reproduce any tangle of moves', NO_TIME_LIMIT, async () => {
  const box = await mounted();
  for (let seed = 0; seed < ROUNDS; seed++) {
    const earlier = await box.sh(`ck s${seed}; rm -rf $T/copy; cp -r . $T/copy`).then(() => box.tree());
    await box.python(scramble(seed));
    const later = await box.tree();
    // Git knows no empty directory, so it cannot remove one that stands in a file's way.
    await box.sh('find $T/copy -mindepth 1 -type d -empty -delete');
    await box.sh(
      `epochfs diff s${seed} --patch >$T/patch; cd $T/copy; git apply --allow-empty --whitespace=nowarn $T/patch`,
    );
    expect(filesOf(await box.tree(`${box.tmp}/copy`)), `patch, seed ${seed}`).toEqual(filesOf(later));
    const { changes } = await box.json('revert', `s${seed}`);
    expect(await box.tree(), `revert, seed ${seed}`).toEqual(earlier);
    if (changes.length > 0) await box.json('redo');
    expect(await box.tree(), `redo, seed ${seed}`).toEqual(later);
  }
  expect((await box.json('fsck', '--deep')).problems).toEqual([]);
});
