/** How much automatic history a disk may hold, and how far to thin when it holds more. Nothing here touches a store. */
import { byRank, type Offer } from '../api/cleanup-rule.js';

const MB = 1 << 20;
/** History is thinned to this part of its budget, so that it need not be at every turn. */
const REFILL = 0.75;

export interface Disk {
  total: number;
  /** What writers may still use. */
  available: number;
}

/** With less than this left, the disk is nearly full. Collection needs the room too, to pack. */
export function marginOf({ total }: Pick<Disk, 'total'>): number {
  return Math.min(total / 8, 128 * MB);
}

/** Less than this is not worth losing any history for. */
export function trifleOf({ total }: Pick<Disk, 'total'>): number {
  return Math.min(total / 100, 16 * MB);
}

export function isNearlyFull(disk: Disk): boolean {
  return disk.available < marginOf(disk);
}

export function bytesOf(offers: Offer[]): number {
  return offers.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** A tenth of the disk but at least 1 GB, and at most half of what would be free without it. */
function budgetOf({ total, available }: Disk, history: number): number {
  return Math.min(Math.max(total / 10, 1e9), (available + history) / 2);
}

/** How many bytes of history should go. A writer is waiting for `wanted` at once, which counts only if it can be had. */
export function excessOf(disk: Disk, history: number, wanted = 0): number {
  const budget = budgetOf(disk, history);
  return Math.max(
    history > budget ? history - budget * REFILL : 0,
    isNearlyFull(disk) ? 2 * marginOf(disk) - disk.available : 0,
    wanted > disk.available && wanted <= disk.available + history
      ? wanted + marginOf(disk) - disk.available
      : 0,
  );
}

/** One workspace's offers, in order, without those that free nothing and the last ones that together free a trifle. */
export function worthwhile(offers: Offer[], disk: Disk): Offer[] {
  let rest = bytesOf(offers);
  return offers.filter(({ bytes }) => (rest -= bytes) + bytes >= trifleOf(disk) && bytes > 0);
}

/** For each workspace, the last of its offers that must be taken to free `excess`, the oldest of all first. */
export function lastOffersTaken<Owner>(offers: Map<Owner, Offer[]>, excess: number): Map<Owner, Offer> {
  const all = [...offers].flatMap(([owner, own]) => own.map((offer) => ({ owner, offer })));
  const last = new Map<Owner, Offer>();
  for (const { owner, offer } of all.sort((a, b) => byRank(a.offer, b.offer))) {
    if (excess <= 0) break;
    last.set(owner, offer);
    excess -= offer.bytes;
  }
  return last;
}
