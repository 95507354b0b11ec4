import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import { type Fixture, openFixture, Sandbox } from '../support/index.js';

const PROJECT = `
  git init -q --template=; printf '%s\\n' .env '*.log' out/ __pycache__/ '*.db*' >.gitignore; seq 30 >f; echo secret >.env
  mkdir a; seq 101 130 >a/x; printf 'out/f: f\\n\\tmkdir -p out; cp f out/f\\n' >Makefile; git add .; git commit -qm one`;

/** A small git project, in which `f` holds the lines 1 to 30. Each test finds it as it was mounted, on a line of its own. */
export function sharedProject(): () => Fixture {
  let [box, fixture, start, count] = [
    undefined as unknown as Sandbox,
    undefined as unknown as Fixture,
    '',
    0,
  ];
  beforeAll(async () => {
    box = new Sandbox();
    await box.sh(PROJECT);
    await box.mount();
  });
  beforeEach(async () => {
    Object.assign(box.env, { a: `a${++count}`, b: `b${count}` });
    fixture = await openFixture(box);
    start ||= (await fixture.ws.list())[0].name;
    await fixture.ws.rollback(start, { force: true });
  });
  afterEach(() => box.killJobs());
  afterAll(() => box.dispose());
  return () => fixture;
}

/** A command that replaces a line as most editors do, by a rename. */
export const edit = (line: number, text: string, file = 'f') => `sed -i '${line}s/.*/${text}/' ${file}`;

/** The same, in the file that is there. */
export const editInPlace = (line: number, text: string, file = 'f') =>
  `new=$(sed '${line}s/.*/${text}/' ${file}); echo "$new" >${file}`;

/** A command that prints the lines of a file that are no numbers, with their numbers. */
export const edited = (file = 'f') => `{ grep -nv '^[0-9]*$' ${file} || true; } | tr '\\n' ' '`;
