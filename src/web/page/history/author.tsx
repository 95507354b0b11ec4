import type { JSX } from 'preact';
import type { Author } from '../../../api/results/index.js';
import { Writers } from '../files/row.js';
import { Session } from '../parts.js';
import { visibleName } from '../text.js';
import { t } from '../words.js';

/** The prompt of the turn, or else what kind of writer it was. */
export function summaryOf({ kind, prompt, turn }: Author): string {
  return prompt ? visibleName(prompt) : turn ? t().turn(turn) : t().authors[kind];
}

export function Who({ author: { session, turn, sessions } }: { author: Author }): JSX.Element {
  return (
    <>
      {turn && <span>{t().turn(turn)}</span>}
      {session && <Session id={session} />}
      {sessions && <Writers sessions={sessions} />}
    </>
  );
}
