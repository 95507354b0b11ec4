import { type Tag, tagFor } from '../system/tags.js';
import type { Engine } from './engine.js';
import type { SessionTable } from './tree/session-table.js';
import { MAIN, NO_SESSION, type Refusal, type Session, type SessionNumber, successor } from './types.js';

/** The sessions that the workspace has seen. */
export class Sessions {
  readonly #engine: Engine;
  readonly #table: SessionTable;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#table = engine.state.sessions;
  }

  get count(): number {
    return this.#table.count;
  }

  /** Oldest first. */
  all(): Session[] {
    return this.#table.all();
  }

  numbered(number: SessionNumber | undefined): Session | undefined {
    return this.#table.numbered(number ?? NO_SESSION);
  }

  tagged(tag: Tag): Session | undefined {
    return this.#table.tagged(tag);
  }

  named(id: string): Session | undefined {
    return this.tagged(tagFor(id));
  }

  /** A session exists from the first time that it is named. */
  ensure(id: string, createdAt = Date.now()): Session {
    if (!this.named(id)) {
      const number = successor(this.all().at(-1)?.number ?? NO_SESSION);
      this.update({ number, id, createdAt, turns: 0, open: null });
    }
    return this.named(id)!;
  }

  update({ number, id, createdAt, turns, open }: Session): void {
    this.#engine.commit(['session', { number, id, createdAt, turns, open }]);
  }

  /** The patterns of the paths that no session may change. */
  get rules(): readonly string[] | undefined {
    return this.#engine.state.branch(MAIN).rules;
  }

  setRules(patterns: readonly string[]): void {
    this.#engine.commit(['rules', NO_SESSION, [patterns]]);
  }

  setRulesOf({ number }: Session, lists: NonNullable<Session['rules']>): void {
    this.#engine.commit(['rules', number, lists]);
  }

  addRefusal({ number }: Session, refusal: Refusal): void {
    this.#engine.commit(['refusal', number, refusal]);
  }
}
