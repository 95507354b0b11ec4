/** The checks that go through the index record by record, whatever tree a record belongs to. */
import type { Engine } from '../engine.js';
import { firstOf, layouts, secondOf } from '../index/layout.js';
import { failsChecksum } from '../index/table.js';
import type { State } from '../tree/state.js';
import { type Epoch, type Ino, NO_EPOCH } from '../types.js';
import type { Findings } from './findings.js';
import { ensure, faultIn, ifReadable } from './reading.js';

/** Inodes with a bad record that the check of the trees might not come across. It says what they affect, if anything. */
export class Suspects {
  readonly always = new Set<Ino>();
  readonly byEpoch = new Map<Epoch, Ino[]>();
  readonly #complaints = new Map<Ino, [Epoch, string][]>();

  constructor(private readonly state: State) {}

  /** With no epoch, all versions of the inode are in doubt. */
  add(ino: Ino, epoch: Epoch, complaint: string): void {
    if (epoch === NO_EPOCH) this.always.add(ino);
    else (this.byEpoch.get(epoch) ?? this.byEpoch.set(epoch, []).get(epoch)!).push(ino);
    this.#complaints.set(ino, [...(this.#complaints.get(ino) ?? []), [epoch, complaint]]);
  }

  /** A complaint about the version that `survivor` sees, or should see. */
  complaintAbout(survivor: Epoch, ino: Ino): string | undefined {
    const { epochs, inodes } = this.state;
    const applies = (epoch: Epoch): boolean =>
      epoch === NO_EPOCH || (epochs.sees(survivor, epoch) && inodes.sourceOf(survivor, ino) <= epoch);
    return this.#complaints.get(ino)?.find(([epoch]) => applies(epoch))?.[1];
  }
}

/** Reads the disk, so it also finds damage that a running server's caches still hide. */
export async function checkChecksums(engine: Engine, findings: Findings, suspects: Suspects): Promise<void> {
  const { histories, spills, versions } = layouts.inodes;
  for await (const key of engine.database.damagedKeys()) {
    const { message } = failsChecksum(key);
    const [prefix, rest] = [key[0], key.slice(1)];

    findings.add({ kind: 'index', message });
    if (prefix === versions.prefix) suspects.add(secondOf(rest), firstOf(rest), message);
    if ([histories, spills, layouts.streams].some((layout) => layout.prefix === prefix))
      suspects.add(firstOf(rest), NO_EPOCH, message);
  }
}

/** Every epoch that an inode's history lists holds a version of it. */
export async function checkHistories(
  { inodes, epochs }: State,
  findings: Findings,
  suspects: Suspects,
): Promise<void> {
  const check = (ino: Ino): void => {
    const listed = ifReadable(() => inodes.epochsOf(ino)) ?? [];
    if (!listed.every((epoch, i) => epochs.has(epoch) && (i === 0 || listed[i - 1]! < epoch)))
      suspects.add(ino, NO_EPOCH, `the history of inode ${ino} is out of order, or has an unknown epoch`);
    for (const epoch of listed.filter((epoch) => !ifReadable(() => inodes.version(epoch, ino))))
      suspects.add(ino, epoch, `a version of inode ${ino} cannot be read`);
  };
  for await (const inos of inodes.ids()) {
    for (const ino of inos) {
      check(ino);
      await findings.pace();
    }
  }
}

/** Every version that an epoch holds is in its history, and the epoch is marked as changed. */
export async function checkVersions(
  { inodes, epochs }: State,
  findings: Findings,
  suspects: Suspects,
): Promise<void> {
  for (const epoch of epochs.all()) {
    for await (const inos of inodes.changedIn(epoch)) {
      for (const ino of inos) {
        const listed = ifReadable(() => inodes.sourceOf(epoch, ino) === epoch);
        if (listed === false && ifReadable(() => inodes.version(epoch, ino)))
          suspects.add(ino, epoch, `the history of inode ${ino} lacks its version of epoch ${epoch}`);
        await findings.pace();
      }
      if (inos.length > 0 && epochs.has(epoch) && !epochs.hasChanges(epoch))
        findings.add({ kind: 'index', message: `epoch ${epoch} has changes, and is marked as having none` });
    }
  }
}

/** Branches and checkpoints refer to epochs that exist, and nothing descends from an open one. */
export async function checkEpochs(state: State, findings: Findings): Promise<void> {
  const { epochs, branches, checkpoints, counters } = state;
  const parents = new Set(epochs.all().map((epoch) => epochs.parentOf(epoch)));
  const isOpen = (epoch: Epoch): boolean =>
    epochs.has(epoch) && !parents.has(epoch) && !checkpoints.at(epoch);
  const faults = [
    faultIn('index', () => ensure(!epochs.has(counters.nextEpoch), 'the next epoch exists already')),
    ...[...branches.values()].map(({ id, head, limbo, former }) =>
      faultIn('index', () =>
        ensure(isOpen(head) && isOpen(limbo) && epochs.has(former), `branch ${id} refers to a wrong epoch`),
      ),
    ),
    ...checkpoints.all().map((checkpoint) =>
      faultIn('index', () => {
        const { name, branch, epoch, slot } = checkpoint;
        ensure(epochs.has(epoch), `the epoch of checkpoint '${name}' is missing`);
        const unique =
          checkpoints.named(name, branch) === checkpoint && checkpoints.inSlot(slot) === checkpoint;
        ensure(unique, `checkpoint '${name}' shares its name or its slot with another`);
      }),
    ),
  ];
  for (const fault of await Promise.all(faults)) if (fault) findings.add(fault);
}
