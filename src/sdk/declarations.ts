import type { Operation } from '../api/operation.js';
import { checkpoints } from '../api/operations/checkpoints.js';
import { type OperationName, operations } from '../api/operations/index.js';
import { sessions } from '../api/operations/sessions.js';

type Some = Partial<Record<OperationName, Operation>>;

/** Those that agents ask for at every step are found without running the other declarations. */
export function declarationOf(name: OperationName): Operation {
  return (checkpoints as Some)[name] ?? (sessions as Some)[name] ?? operations[name];
}
