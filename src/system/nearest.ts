/** What a mistyped word may have meant. */
import { closestMatch } from 'leven';

/** Of more candidates than this, only the last are compared. */
export const MAX_CANDIDATES = 10_000;
const [MAX_LENGTH, MAX_EDITS, SHORTEST_PREFIX] = [255, 3, 5];

/** Case is ignored, and the last of several wins. A long name may also be near by its beginning. */
export function nearest(typed: string, candidates: readonly string[]): string | undefined {
  if (typed.length > MAX_LENGTH) return undefined;
  const [word, latest] = [typed.toLowerCase(), candidates.slice(-MAX_CANDIDATES)];
  const among = (length: number, maxDistance: number): string | undefined => {
    const names = new Map(latest.map((name) => [name.toLowerCase().slice(0, length), name]));
    const found = closestMatch(word, [...names.keys()].reverse(), { maxDistance });
    return found === undefined ? undefined : names.get(found);
  };
  // Two letters that are swapped count as two edits.
  const edits = word.length < 3 ? word.length - 1 : Math.min(Math.ceil(word.length / 2), MAX_EDITS);
  return (
    among(Infinity, edits) ?? (word.length < SHORTEST_PREFIX ? undefined : among(word.length, edits - 1))
  );
}

/** Puts a suggestion, if there is one, before a hint. */
export function suggesting(meant: string | undefined, hint: string): string {
  return meant === undefined ? hint : `did you mean '${meant}'? ${hint}`;
}
