/** Lets a client that has lost the answer to a POST ask again, and hear what the first request did. */
import type { Context, MiddlewareHandler } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { LRUCache } from 'lru-cache';

const [KEPT_ANSWERS, KEPT_MS] = [50, 3_600_000];

export function repeatKeyOf(c: Context): string | undefined {
  return c.req.method === 'POST' ? c.req.header('Idempotency-Key') : undefined;
}

export function answerRepeats(): MiddlewareHandler {
  const answers = new LRUCache<string, Promise<[string, number]>>({ max: KEPT_ANSWERS, ttl: KEPT_MS });
  return async (c, next) => {
    const given = repeatKeyOf(c);
    if (!given) return next();
    // A request whose body was cut off has not begun, and its repeat must.
    const key = JSON.stringify([given, c.req.url, await c.req.text()]);
    const earlier = answers.get(key);
    if (earlier) {
      const [body, status] = await earlier;
      return c.body(body, status as ContentfulStatusCode, { 'Content-Type': 'application/json' });
    }
    const answer = next().then(async (): Promise<[string, number]> => [
      await c.res.clone().text(),
      c.res.status,
    ]);
    answers.set(key, answer);
    await answer;
  };
}
