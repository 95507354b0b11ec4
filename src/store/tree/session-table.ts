import { type Tag, tagFor } from '../../system/tags.js';
import type { Database } from '../index/database.js';
import { layouts } from '../index/layout.js';
import type { Table } from '../index/table.js';
import type { Refusal, Session, SessionNumber } from '../types.js';

const MAX_REFUSALS = 200;

/** The sessions that the workspace has seen. They are few and small, and held in memory. */
export class SessionTable {
  readonly #table: Table<SessionNumber, Session>;
  readonly #byNumber = new Map<SessionNumber, Session>();
  readonly #byTag = new Map<Tag, Session>();

  constructor(database: Database) {
    this.#table = database.table(layouts.sessions);
  }

  async load(): Promise<void> {
    for (const [, session] of (await this.#table.all()).sort(([a], [b]) => a - b)) this.#enter(session);
  }

  get count(): number {
    return this.#byNumber.size;
  }

  /** Oldest first. */
  all(): Session[] {
    return [...this.#byNumber.values()];
  }

  numbered(number: SessionNumber): Session | undefined {
    return this.#byNumber.get(number);
  }

  tagged(tag: Tag): Session | undefined {
    return this.#byTag.get(tag);
  }

  /** The first change to a session must give all its fields. */
  change(number: SessionNumber, fields: Partial<Session>): void {
    const session = { ...this.numbered(number)!, ...fields };
    this.#enter(session);
    this.#table.put(number, session);
  }

  addRefusal(number: SessionNumber, refusal: Refusal): void {
    const earlier = this.numbered(number)!.refusals ?? [];
    this.change(number, { refusals: [...earlier, refusal].slice(-MAX_REFUSALS) });
  }

  #enter(session: Session): void {
    this.#byNumber.set(session.number, session);
    this.#byTag.set(tagFor(session.id), session);
  }
}
