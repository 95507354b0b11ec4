/** Who may ask, and what a browser may do with the answers. */
import { timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { HttpError } from './failures.js';

/** Any port will do, since a tunnel may lead here from another. No foreign site can take one of these names. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

export function isSecret(given: string | undefined, secret: string): boolean {
  const [a, b] = [Buffer.from(given ?? ''), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export function securityHeaders(framers: string[]): MiddlewareHandler {
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    `frame-ancestors ${framers.join(' ') || "'none'"}`,
  ].join('; ');
  return (c, next) => {
    c.header(
      'Content-Security-Policy',
      c.req.path.startsWith('/api/') ? "default-src 'none'; sandbox" : policy,
    );
    c.header('X-Content-Type-Options', 'nosniff');
    c.header('Referrer-Policy', 'no-referrer');
    c.header('Cross-Origin-Resource-Policy', 'same-origin');
    c.header('Cache-Control', 'no-store');
    return next();
  };
}

/** A site can point its own name at 127.0.0.1, but its requests still carry that name. */
export const hostGuard: MiddlewareHandler = (c, next) => {
  const [host = '', origin] = [c.req.header('Host'), c.req.header('Origin')];
  if (!LOOPBACK_HOST.test(host))
    throw new HttpError('FORBIDDEN', 'the Host is not 127.0.0.1 or localhost', 'use the printed address');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new HttpError('FORBIDDEN', 'the request comes from another origin', 'call the API from a program');
  return next();
};

/** A browser's EventSource cannot set a header, so that one route takes the token in its query too. */
export function apiGuard(token: string): MiddlewareHandler {
  return (c, next) => {
    const inHeader = /^Bearer (.+)$/i.exec(c.req.header('Authorization') ?? '')?.[1];
    if (isSecret(inHeader ?? (c.req.path === '/api/events' ? c.req.query('token') : undefined), token))
      return next();
    c.header('WWW-Authenticate', 'Bearer');
    throw new HttpError(
      'UNAUTHORIZED',
      'the token is missing or wrong',
      'use the one that `epochfs ui` printed',
    );
  };
}
