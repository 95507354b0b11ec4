/** Calls to the HTTP API. The token is in the address's fragment, which a browser sends to nobody. */
export const address = new URLSearchParams(location.hash.slice(1));

const [ATTEMPTS, RETRY_MS] = [5, 1000];

export type Query = Record<string, string | number | boolean | string[] | null | undefined>;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly hint: string | null = null,
  ) {
    super(message);
  }
}

export function toApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError('INTERNAL', String(error));
}

function urlOf(route: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => [name, String(value)]),
  );
  return `api/${route}?${new URLSearchParams(pairs)}`;
}

async function request(url: string, init: RequestInit): Promise<Response> {
  const headers = {
    ...(init.headers as object),
    Authorization: `Bearer ${encodeURIComponent(address.get('token') ?? '')}`,
  };
  const response = await fetch(url, { ...init, headers }).catch((error: Error) => {
    throw new ApiError('OFFLINE', error.message);
  });
  if (response.ok) return response;
  const { code, message, hint } = ((await response.json()) as { error: ApiError }).error;
  throw new ApiError(code, message, hint);
}

export async function get<T>(route: string, query: Query, signal?: AbortSignal): Promise<T> {
  return (await request(urlOf(route, query), { signal })).json() as Promise<T>;
}

/** The keys of the requests that have had no answer, so that a repeat is known for one. */
const unanswered = new Map<string, string>();

/** If the answer is lost, it asks again, and the server does nothing twice. `place` is another directory of the workspace. */
export async function post<T>(route: string, fields: object, place?: string): Promise<T> {
  const [url, body] = [urlOf(route, { in: place }), JSON.stringify(fields)];
  const key = unanswered.get(url + body) ?? crypto.randomUUID();
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    unanswered.delete(url + body);
    try {
      return (await (
        await request(url, { method: 'POST', body, headers: { 'Idempotency-Key': key } })
      ).json()) as T;
    } catch (error) {
      if (error instanceof ApiError && error.code !== 'OFFLINE') throw error;
    }
    unanswered.set(url + body, key);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  throw new ApiError('UNANSWERED', 'no answer came');
}

export async function readFile(query: Query, signal: AbortSignal): Promise<ArrayBuffer> {
  return (await request(urlOf('file', query), { signal })).arrayBuffer();
}

export function openEvents(): EventSource {
  return new EventSource(urlOf('events', { token: address.get('token') }));
}
