/** What in a harness's JSON settings keeps it from running our hooks. */
import { hasBom, readText } from './files.js';
import { EMPTY_JSON, getJson, type JsonPath, strictProblem } from '../../system/json-edits.js';

export function noCheckpointWarning(cause: string): string {
  return `no checkpoint will be taken while ${cause}.`;
}

/** Undefined also if the file cannot be read: we do not edit it, and the harness says what is wrong with it. */
export function settingIn(path: string, setting: JsonPath): unknown {
  try {
    return getJson(readText(path), setting);
  } catch {
    return undefined;
  }
}

export function switchedOffWarnings(path: string, setting: JsonPath, off: boolean): string[] {
  if (settingIn(path, setting) !== off) return [];
  return [noCheckpointWarning(`${setting.join('.')} is ${off} in ${path}`)];
}

/** We edit more kinds of JSON than any harness reads. */
export function unreadableWarnings(path: string, reads: { bom?: boolean; comments?: boolean }): string[] {
  if (!reads.bom && hasBom(path))
    return [noCheckpointWarning(`${path} starts with a BOM, which the agent cannot read`)];
  const problem = strictProblem(readText(path) ?? EMPTY_JSON, reads.comments ? 'jsonc' : 'json');
  const fault = reads.comments ? 'trailing commas' : 'comments or trailing commas';
  return problem
    ? [`${noCheckpointWarning(`${path} is not strict JSON`)} The agent reads no ${fault}: ${problem}`]
    : [];
}
