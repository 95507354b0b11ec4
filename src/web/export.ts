/** The route that sends a state as a tar archive. */
import type { Context } from 'hono';
import type { Input } from '../api/operations/index.js';
import { exportStream } from '../sdk/export.js';
import type { Backend } from './backend.js';
import { queryOf } from './requests.js';
import { shaped } from './shaped-routes.js';

export async function sendArchive(backend: Backend, c: Context): Promise<Response> {
  const { ref } = queryOf<Pick<Input<'export'>, 'ref'>>(c, shaped['GET /export'].input);
  const blocks = exportStream(backend.clientFor(c), ref, undefined, c.req.raw.signal);
  // Before the headers, so that a bad REF is answered as an error.
  let first: IteratorResult<Uint8Array> | undefined = await blocks.next();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const next = first ?? (await blocks.next());
      first = undefined;
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: (): void => void blocks.return(undefined),
  });
  return c.body(body, 200, {
    'Content-Type': 'application/x-tar',
    'Content-Disposition': 'attachment',
    // A failure then leaves the answer without its last chunk, so that no client takes it for whole.
    'Transfer-Encoding': 'chunked',
  });
}
