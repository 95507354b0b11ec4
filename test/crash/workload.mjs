// Usage: node workload.mjs STORE CALLS.json
// Makes the calls on a new store, and prints after each how many are done.
import fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Direct } from '../store/direct.mjs';

const [directory, script] = process.argv.slice(2);
const direct = await new Direct(directory).start();
// The store would fill its reserve with megabytes of noise, all of which would be in the trace.
fs.writeFileSync(join(directory, 'reserve'), '');
fs.truncateSync(join(directory, 'reserve'), 64 << 20);
let done = 0;
for (const call of JSON.parse(fs.readFileSync(script, 'utf8'))) {
  await direct.perform(call);
  fs.writeSync(1, `${++done}\n`);
  await setImmediate();
}
await direct.stop();
if (direct.complaints.length > 0) throw new Error(direct.complaints.join('\n'));
