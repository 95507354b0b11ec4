/** Calls to the HTTP API. The token is in the address's fragment, which a browser sends to nobody. */
export const address = new URLSearchParams(location.hash.slice(1));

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
  const headers = { Authorization: `Bearer ${encodeURIComponent(address.get('token') ?? '')}` };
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

export async function post<T>(route: string, body: object): Promise<T> {
  return (await request(`api/${route}`, { method: 'POST', body: JSON.stringify(body) })).json() as Promise<T>;
}

export async function readFile(ref: string, path: string, signal: AbortSignal): Promise<ArrayBuffer> {
  return (await request(urlOf('file', { ref, path }), { signal })).arrayBuffer();
}

export function openEvents(): EventSource {
  return new EventSource(urlOf('events', { token: address.get('token') }));
}
