/** Every operation, and the types that its declaration gives. */
import type { Callers, ValueOf } from '../fields.js';
import { checkpoints } from './checkpoints.js';
import { files } from './files.js';
import { handoffs } from './handoffs.js';
import { inspect } from './inspect.js';
import { maintenance } from './maintenance.js';
import { mounting } from './mounting.js';
import { remotes } from './remotes.js';
import { rules } from './rules.js';
import { sessions } from './sessions.js';
import { undo } from './undo.js';

export const operations = {
  ...mounting,
  ...checkpoints,
  ...undo,
  ...inspect,
  ...files,
  ...sessions,
  ...rules,
  ...handoffs,
  ...remotes,
  ...maintenance,
};

type Declared = typeof operations;
type KeysWhere<T, Shape> = { [Key in keyof T]: T[Key] extends Shape ? Key : never }[keyof T];
type FieldsOf<Name extends OperationName> = Declared[Name]['input'];
/** The values of some fields, of which those of the shape `Present` must be there. */
type Values<Fields, Present> = { [Key in KeysWhere<Fields, Present>]: ValueOf<Fields[Key]> } & {
  [Key in keyof Fields]?: ValueOf<Fields[Key]>;
};

export type OperationName = keyof Declared;
/** Those that the server has a handler for. */
export type ServerOperation = Exclude<OperationName, KeysWhere<Declared, { inClient: true }>>;
export type StreamOperation = KeysWhere<Declared, { streams: true }>;

/** As a client gives it. */
export type Input<Name extends OperationName> = Values<FieldsOf<Name>, { required: true }>;
/** As a handler gets it, with the defaults filled in. */
export type Params<Name extends OperationName> = Values<
  FieldsOf<Name>,
  { required: true } | { default: unknown }
>;
/** For a stream, one of its events. */
export type Result<Name extends OperationName> = Declared[Name]['result'];

/** The names of the fields that only these callers are offered. */
export type FieldsFor<Name extends OperationName, Only extends Callers> = KeysWhere<
  FieldsOf<Name>,
  { callers: Only }
>;
/** What a method of the SDK takes as options, besides the `Operands` that it takes by position. */
export type Options<Name extends OperationName, Operands extends keyof Input<Name> = never> = Omit<
  Input<Name>,
  Operands | FieldsFor<Name, 'internal'>
>;
