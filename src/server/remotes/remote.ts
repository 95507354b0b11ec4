import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { Traffic } from '../../api/results/index.js';
import type { RemoteRecord, RemotesRecord } from '../../home/remotes.js';
import { RemoteThread } from '../../remote/index.js';

/** What a caller gives for reaching a remote. */
export interface Access {
  password?: string;
  environment?: Record<string, string>;
}

/** Its thread takes tens of megabytes. */
const IDLE_MS = 30_000;
const REMEMBERED =
  /^AWS_(ENDPOINT_URL(_S3)?|(DEFAULT_)?REGION|PROFILE|CONFIG_FILE|SHARED_CREDENTIALS_FILE|EC2_METADATA_DISABLED)$/;
const IDENTITY = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE)$/;

type Variables = Record<string, string>;

function matching(variables: NodeJS.ProcessEnv, wanted: (name: string) => boolean): Variables {
  return Object.fromEntries(
    Object.entries(variables).filter(([name, value]) => value && wanted(name)),
  ) as Variables;
}

/** One who names an identity means all of it. */
function overlaid(earlier: Variables, later: Variables): Variables {
  const hasIdentity = Object.keys(later).some((name) => IDENTITY.test(name));
  return { ...matching(earlier, (name) => !hasIdentity || !IDENTITY.test(name)), ...later };
}

/** One remote of a workspace, and its thread while there is work. Credentials are held in memory only. */
export class Remote {
  /** Why the last work in the background failed. */
  problem: string | undefined;
  readonly seen: Set<string>;
  readonly cache: string;
  #variables: Variables;
  #password: string | undefined;
  #open:
    { thread: RemoteThread; users: number; unlocked?: Promise<unknown>; timer?: NodeJS.Timeout } | undefined;

  constructor(
    readonly record: RemoteRecord,
    private readonly machine: RemotesRecord['machine'],
    folder: string,
  ) {
    this.seen = new Set(record.seen);
    this.cache = join(
      folder,
      'remote-cache',
      createHash('sha256').update(record.url).digest('hex').slice(0, 16),
    );
    this.#variables = overlaid(
      matching(process.env, (name) => name.startsWith('AWS_')),
      record.settings,
    );
  }

  /** Checks that it is still there, with what the caller gives, and keeps that if it works. */
  async connect({ password, environment = {} }: Access = {}, creates = false): Promise<void> {
    const [before, given] = [this.#variables, matching(environment, (name) => name.startsWith('AWS_'))];
    const use = (variables: Variables): void => {
      if (
        JSON.stringify(Object.entries(variables).sort()) !==
        JSON.stringify(Object.entries(this.#variables).sort())
      )
        this.retire();
      this.#variables = variables;
    };
    use(overlaid(before, given));
    const changes = { password: password ?? this.#password, creates };
    this.record.keys = await this.use((thread) => thread.call('unlock', changes), true).catch(
      (error: Error) => {
        use(before);
        throw error;
      },
    );
    [this.#password, this.record.settings] = [
      changes.password,
      matching(this.#variables, (name) => REMEMBERED.test(name)),
    ];
  }

  async use<T>(task: (thread: RemoteThread) => Promise<T>, unlocks = false): Promise<T> {
    if (this.#open?.thread.isEnded !== false) this.#open = { thread: this.#start(), users: 0 };
    const open = this.#open;
    clearTimeout(open.timer);
    open.users++;
    try {
      if (!unlocks)
        await (open.unlocked ??= open.thread
          .call('unlock')
          .catch((error: Error) => ((open.unlocked = undefined), Promise.reject(error))));
      const result = await task(open.thread);
      if (unlocks) open.unlocked = Promise.resolve();
      return result;
    } finally {
      if (--open.users === 0)
        open.timer = setTimeout(() => open.thread.end(), open === this.#open ? IDLE_MS : 0).unref();
    }
  }

  /** Gives the function that says what has gone over the wire since. */
  async meter(): Promise<() => Promise<Traffic>> {
    const thread = this.#open?.thread;
    const read = (): Promise<Traffic> => this.use((one) => one.call('traffic'));
    const start = thread?.isEnded === false ? await thread.call('traffic') : undefined;
    return async () => {
      const [now, from] = [await read(), thread === this.#open?.thread ? start : undefined];
      const since = (key: keyof Traffic): number => now[key] - (from?.[key] ?? 0);
      return {
        requests: since('requests'),
        sentBytes: since('sentBytes'),
        receivedBytes: since('receivedBytes'),
      };
    };
  }

  stop(): void {
    this.#open?.thread.end();
  }

  /** Whoever uses the thread may finish. */
  retire(): void {
    if (this.#open?.users === 0) this.stop();
    this.#open = undefined;
  }

  #start(): RemoteThread {
    const [{ url, keys }, { HOME, PATH }] = [this.record, process.env];
    const start = {
      url,
      keys,
      password: this.#password,
      creates: false,
      machine: this.machine,
      cache: this.cache,
    };
    return new RemoteThread(start, { HOME, PATH, ...this.#variables });
  }
}
