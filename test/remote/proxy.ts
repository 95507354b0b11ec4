import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Server } from './servers.js';

/** What happens to a request. `drop` loses it, `lose answer` carries it out first, and `cut` ones stop halfway. */
export type Fault = 'drop' | 'lose answer' | 'cut request' | 'cut answer' | 'throttle' | 'skew';

export interface Request {
  /** Such as `PUT packs` or `LIST records`. */
  what: string;
  headers: IncomingMessage['headers'];
}

function refuse(answer: ServerResponse, status: number, code: string, date = new Date()): void {
  answer.writeHead(status, { 'content-type': 'application/xml', date: date.toUTCString() });
  answer.end(`<Error><Code>${code}</Code><Message>${code}</Message></Error>`);
}

/** Stands between a client and an S3 server until the test ends. */
export class Proxy {
  readonly seen: string[] = [];
  /** Decides for each request, and delays it for as long as it takes to do so. */
  meddle: (request: Request) => Fault | void | Promise<Fault | void> = () => {};
  readonly #listener = http.createServer((request, answer) =>
    this.#serve(request, answer).catch(() => answer.destroy()),
  );

  private constructor(private readonly server: Server) {}

  static async before(server: Server): Promise<Proxy> {
    const proxy = new Proxy(server);
    await once(proxy.#listener.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.#listener.close().closeAllConnections());
    return proxy;
  }

  get port(): number {
    return (this.#listener.address() as AddressInfo).port;
  }

  /** Holds the next such request. Resolves when it has come, with the function that lets it go on. */
  hold(what: string): Promise<() => void> {
    return new Promise((arrived) => {
      this.meddle = async (request) => {
        if (request.what !== what) return;
        this.meddle = () => {};
        await new Promise<void>((release) => arrived(release));
      };
    });
  }

  async #serve(request: IncomingMessage, answer: ServerResponse): Promise<void> {
    const [{ method, url, headers }, body] = [request, await buffer(request)];
    const folder = /(keys|packs|records|claims|condemned)(\/|%2F)/.exec(url!)?.[1];
    const what = `${url!.includes('list-type=') ? 'LIST' : method} ${folder}`;
    this.seen.push(what);
    const fault = await this.meddle({ what, headers });
    if (fault === 'drop') return void answer.destroy();
    if (fault === 'throttle') return refuse(answer, 503, 'SlowDown');
    if (fault === 'skew')
      return refuse(answer, 403, 'RequestTimeTooSkewed', new Date(Date.now() + 7_200_000));
    const onward = http.request({ host: '127.0.0.1', port: this.server.port, method, path: url, headers });
    const response = once(onward, 'response') as Promise<[IncomingMessage]>;
    if (fault === 'cut request') onward.write(body.subarray(0, body.length >> 1), () => onward.destroy());
    else onward.end(body);
    const [reply] = await response;
    const content = await buffer(reply);
    if (fault === 'lose answer') return void answer.destroy();
    answer.writeHead(reply.statusCode!, reply.headers);
    if (fault === 'cut answer')
      answer.write(content.subarray(0, content.length >> 1), () => answer.destroy());
    else answer.end(content);
  }
}
