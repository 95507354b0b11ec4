import { constants } from 'node:os';
import { NotFetched } from '../../store/index.js';
import { checked, requireAddon, type Watcher } from '../../system/addon.js';
import type { Errno } from '../../system/errors.js';
import { filesystemRequests } from '../../system/latencies.js';
import { type NodeId, NotYet } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import { MAX_TRANSFER_BYTES, nameOfOpcode, Opcode } from './abi.js';
import { type Features, negotiate } from './features.js';
import { type Context, handle, type LateAnswer, type Outcome } from './handlers.js';
import { AttributeRace } from './attribute-race.js';
import type { Pretence } from './pretence.js';
import { Reply } from './reply.js';
import { Request } from './request.js';
import { Spin } from './spin.js';
import { Told } from './told.js';
import { Writeback } from './writeback.js';

const { errno } = constants;
/** How long requests may keep the event loop from the control socket and the disk. */
const SLICE_MS = 0.5;
const DO_NOT_WAIT = 0;

export interface ChannelEvents {
  initialised(): void;
  /** INIT could not be answered, so the kernel refuses every use of the mount. */
  failed(error: unknown): void;
  ended(): void;
  refresh(node: NodeId): Promise<void>;
}

/** One thread serves one request at a time, so all channels share these. */
let shared: { request: Request; reply: Reply; spin: Spin } | undefined;

/** Reads requests from a /dev/fuse descriptor and answers them, on the event loop's thread. */
export class Channel implements Context {
  readonly request: Request;
  readonly reply: Reply;
  readonly writeback = new Writeback();
  readonly told = new Told();
  readonly #addon = requireAddon();
  readonly #spin: Spin;
  readonly #attributeRace: AttributeRace;
  #watcher: Watcher | undefined;
  #stopped = false;
  /** When the present request was read. It is 0 once its answer has been put off. */
  #receivedAt = 0;

  constructor(
    readonly vfs: Vfs,
    private readonly fd: number,
    public features: Features,
    private readonly pretence: Pretence,
    private readonly events: ChannelEvents,
  ) {
    shared ??= { request: new Request(), reply: new Reply(MAX_TRANSFER_BYTES), spin: new Spin() };
    ({ request: this.request, reply: this.reply, spin: this.#spin } = shared);
    this.#attributeRace = new AttributeRace(fd);
  }

  start(): void {
    if (!this.#stopped)
      this.#watcher ??= checked(
        this.#addon.watch(this.fd, () => this.#serve(this.#spin.microsecondsFor(this.fd))),
        'poll',
      );
  }

  stop(): void {
    this.#stopped = true;
    this.#pause();
  }

  refresh(node: NodeId): Promise<void> {
    return this.events.refresh(node);
  }

  /** Serves the requests that are waiting, and says whether it came to their end. */
  drain(): boolean {
    return this.#watcher !== undefined && this.#serve(DO_NOT_WAIT);
  }

  #pause(): void {
    if (this.#watcher) this.#addon.unwatch(this.#watcher);
    this.#watcher = undefined;
  }

  /** Says whether it ended because no request was left. */
  #serve(spin: number): boolean {
    const { live } = this.vfs;
    const { store } = live;
    const hold = store.hold();
    if (hold) {
      this.#pause();
      void hold.then(() => this.start());
      return false;
    }
    const deadline = performance.now() + SLICE_MS;
    let now = 0;
    for (let wait = DO_NOT_WAIT; this.#succeeded(this.#addon.receive(this.fd, this.request.buffer, wait));) {
      this.#receivedAt = performance.now();
      this.#send(this.#answer());
      store.catchUp();
      this.#count((now = performance.now()));
      if (now >= deadline) break;
      wait = spin;
    }
    if (now > 0) live.usedAt = store.busyAt = now;
    // After a spin that ran out, the caller may be long gone.
    if (spin === DO_NOT_WAIT || now >= deadline) this.#spin.sample(now, this.request.pid);
    return now < deadline;
  }

  #count(now: number): void {
    if (this.#receivedAt > 0)
      filesystemRequests.add(nameOfOpcode(this.request.opcode), now - this.#receivedAt);
  }

  /** For a request whose answer is put off. Returns what counts it. */
  #countLater(): () => void {
    const [name, receivedAt] = [nameOfOpcode(this.request.opcode), this.#receivedAt];
    this.#receivedAt = 0;
    return () => void (receivedAt > 0 && filesystemRequests.add(name, performance.now() - receivedAt));
  }

  #send(length: number): void {
    if (length > 0) this.#succeeded(this.#addon.send(this.fd, this.reply.buffer, length));
  }

  /** A reply that the kernel no longer waits for is no error. */
  #succeeded(result: number): boolean {
    if (result > 0) return true;
    if (result === -errno.ENODEV || result === -errno.ECONNABORTED) this.events.ended();
    else if (result < 0 && result !== -errno.EAGAIN && result !== -errno.EINTR && result !== -errno.ENOENT) {
      this.vfs.live.store.log.error(
        { errno: -result, opcode: this.request.opcode },
        'the kernel refused a reply',
      );
    }
    return false;
  }

  /** Returns the length of the reply, or 0 if there is none to send now. */
  #answer(): number {
    const { request, reply } = this;
    request.parseHeader();
    reply.reset();
    let failure: Errno | void;
    try {
      const outcome = request.opcode === Opcode.init ? this.#initialise() : this.#dispatch();
      if (outcome === 'silence') return 0;
      if (typeof outcome === 'object') return this.#answerLater(outcome);
      failure = outcome;
    } catch (error) {
      if (error instanceof NotFetched) return this.#retryAfter(this.vfs.live.store.absent.fetch(error.chunk));
      if (error instanceof NotYet) return this.#retryAfter(error.ready);
      if (request.opcode === Opcode.init) this.events.failed(error);
      failure = this.vfs.errnoFor(error, request.node);
      // The kernel has put the bytes in its cache already, and some kernels leave them there for others to read.
      if (request.opcode === Opcode.write) void this.refresh(request.node);
    }
    return reply.finish(request.idLow, request.idHigh, failure ? errno[failure] : 0);
  }

  #dispatch(): Outcome {
    this.#attributeRace.prevent(this.request);
    this.writeback.observe(this.request);
    return this.pretence.claims(this) ? this.pretence.answer(this) : handle(this);
  }

  #initialise(): void {
    this.features = negotiate(
      this.request,
      this.reply,
      process.env.EPOCHFS_DISABLE_FEATURES?.split(',') ?? [],
      this.#addon.pageSize(),
    );
    this.vfs.live.store.log.info({ features: [...this.features] }, 'negotiated');
    this.events.initialised();
  }

  /** Other requests are served meanwhile, so this one is kept in a copy. */
  #retryAfter(fetch: Promise<void>): 0 {
    const [{ request }, { store }] = [this, this.vfs.live];
    const [{ idLow, idHigh, opcode, node }, copy] = [
      request,
      Buffer.from(request.buffer.subarray(0, request.buffer.readUInt32LE(0))),
    ];
    const retry = (): void => {
      copy.copy(request.buffer);
      request.isRetry = true;
      this.#receivedAt = 0;
      const length = this.#answer();
      request.isRetry = false;
      this.#send(length);
      store.catchUp();
    };
    const fail = (error: unknown): void => {
      if (opcode === Opcode.write) void this.refresh(node);
      this.#send(this.reply.finish(idLow, idHigh, errno[this.vfs.errnoFor(error)]));
    };
    void fetch
      .then(() => store.outage)
      .then(
        () => this.#stopped || retry(),
        (error: unknown) => this.#stopped || fail(error),
      )
      .finally(this.#countLater());
    return 0;
  }

  #answerLater(pending: Promise<LateAnswer>): 0 {
    const { idLow, idHigh } = this.request;
    const send = (code: number): void => {
      if (!this.#stopped) this.#send(this.reply.finish(idLow, idHigh, code));
    };
    void pending
      .then((answer) => {
        this.reply.reset();
        if (typeof answer === 'object') this.reply.u32(answer.written).u32(0);
        else if (answer) this.reply.entry(this.vfs.stat(answer));
        send(0);
      })
      .catch((error: unknown) => send(errno[this.vfs.errnoFor(error)]))
      .finally(this.#countLater());
    return 0;
  }
}
