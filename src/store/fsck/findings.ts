import type { Problem, ProblemKind } from '../../api/results/index.js';
import { type ByteString, compareBytes, toText } from '../../system/bytes.js';
import { BACKGROUND, breathe } from '../../system/tasks.js';
import type { Epoch } from '../types.js';

/** A state that somebody can still look at. */
export interface Survivor {
  epoch: Epoch;
  checkpoint?: string;
  live: boolean;
}

export interface Fault {
  kind: ProblemKind;
  message: string;
}

interface Finding extends Fault {
  paths: Set<ByteString>;
  survivors: Set<Survivor>;
}

const MAX_PROBLEMS = 1000;

/** Gathers faults into one problem for each cause, with all that it affects. */
export class Findings {
  readonly #found = new Map<string, Finding>();
  readonly #omitted = new Set<string>();

  constructor(private readonly requester = BACKGROUND) {}

  /** Await this between two checks. It throws once nobody waits for the findings. */
  pace(): Promise<void> | undefined {
    this.requester.check();
    return breathe();
  }

  get omitted(): number {
    return this.#omitted.size;
  }

  get isEmpty(): boolean {
    return this.#found.size === 0;
  }

  add(fault: Fault, survivor?: Survivor, pathsOf?: () => ByteString[]): void {
    const { message } = fault;
    if (!this.#found.has(message)) {
      if (this.#found.size === MAX_PROBLEMS) return void this.#omitted.add(message);
      this.#found.set(message, { ...fault, paths: new Set(), survivors: new Set() });
    }
    const finding = this.#found.get(message)!;
    if (survivor) finding.survivors.add(survivor);
    for (const path of pathsOf?.() ?? []) finding.paths.add(path);
  }

  problems(): Problem[] {
    return [...this.#found.values()].map(({ kind, message, paths, survivors }) => ({
      kind,
      message,
      paths: [...paths].sort(compareBytes).map(toText),
      checkpoints: [...survivors]
        .sort((a, b) => a.epoch - b.epoch)
        .flatMap((survivor) => survivor.checkpoint ?? []),
      live: [...survivors].some((survivor) => survivor.live),
    }));
  }
}
