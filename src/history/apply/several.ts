import type { Epoch } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { type Applied, carryOut } from './apply.js';
import type { ApplyContext, Evaluation } from './evaluate.js';

/**
 * Several undos or redos are carried out one by one, so that each can be reversed by itself. All are tried first, so
 * that a refusal changes nothing. `together` evaluates the first so many as one, and gives the result.
 */
export async function carryOutEach(
  context: ApplyContext,
  count: number,
  together: (count: number, present: Epoch) => Promise<Evaluation>,
  next: (context: ApplyContext) => Promise<Applied>,
): Promise<Applied> {
  const { flags } = context;
  const tryFirst = (some: number, expect?: string): Promise<Applied> =>
    carryOut({ ...context, flags: { ...flags, preview: true, expect } }, (present) =>
      together(some, present),
    );
  if (flags.preview) return tryFirst(count, flags.expect);
  if (count === 1) return next(context);
  const all = await tryFirst(count, flags.expect);
  for (let some = count; some > 0; some--) {
    const { refusal } = some === count ? all : await tryFirst(some);
    if (refusal) throw refusal;
  }
  for (let done = 0; done < count; done++) {
    const { saved } = await next({ ...context, flags: { ...flags, expect: undefined } }).catch(
      (error: unknown) => {
        if (done === 0 || !(error instanceof EpochfsError)) throw error;
        throw new EpochfsError(
          error.code,
          `${done} of ${count} steps are done, and then: ${error.message}`,
          error.hint,
        );
      },
    );
    all.saved ??= saved;
  }
  return all;
}
