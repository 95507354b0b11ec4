import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { DIALECTS, type Step } from './dialects.js';

export interface ToolCall {
  name: string;
  /** The group of tools that it is in, for the Responses API. */
  namespace?: string;
  input: object;
}

/** In place of a call: the request is refused, in a way that no harness tries again. */
export const FAILURE: ToolCall = { name: 'failure', input: {} };

/** A model server on loopback. It answers a prompt with the tool calls scripted for it, and then with a word. */
export class ScriptedModel {
  url = '';
  /** The body of each request that offered tools. The others ask for titles and the like. */
  readonly requests: string[] = [];
  readonly #turns: { prompt: string; calls: ToolCall[] }[] = [];

  /** `prompt` must be plain words that occur nowhere else in a request. */
  on(prompt: string, ...calls: ToolCall[]): void {
    this.#turns.push({ prompt, calls });
  }

  /** The scripted prompt that comes last in a request is the one in hand. Each call's id shows that it was made. */
  next(body: string): Step {
    if (!JSON.parse(body).tools?.length) return { text: '{}' };
    this.requests.push(body);
    const places = this.#turns.map(({ prompt }) => body.lastIndexOf(prompt));
    const last = Math.max(0, ...places);
    const turn = places.indexOf(last);
    const calls = this.#turns[turn]?.calls.map((call, step) => ({
      ...call,
      id: `callturn${turn}step${step}`,
    }));
    return calls?.find(({ id }) => !body.includes(id)) ?? { text: `Finished job ${turn + 1}.` };
  }
}

/** It lasts as long as the running test. */
export async function scriptedModel(): Promise<ScriptedModel> {
  const model = new ScriptedModel();
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const dialect = DIALECTS.find(({ path }) => request.method === 'POST' && path.test(request.url!));
    if (!dialect) return void response.writeHead(404).end('{}');
    const step = model.next(body);
    if ('name' in step && step.name === FAILURE.name) {
      const error = { code: 400, type: 'invalid_request_error', message: 'The script refuses this.' };
      return void response
        .writeHead(400, { 'content-type': 'application/json' })
        .end(JSON.stringify({ error }));
    }
    const events = dialect.events(step);
    if (!dialect.streams)
      return void response.setHeader('content-type', 'application/json').end(JSON.stringify(events[0]));
    response.setHeader('content-type', 'text/event-stream');
    for (const event of events) {
      if (typeof event === 'object' && 'type' in event) response.write(`event: ${event.type}\n`);
      response.write(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  model.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return model;
}
