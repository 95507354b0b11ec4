import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Bench } from './bench.js';
import type { Fill } from './contenders/contender.js';
import { sh } from './shell.js';
import { count } from './sizes.js';

const FILES_PER_DIRECTORY = 100;

/** Archives a real tree: npm itself and, at full size, the system's C headers. */
export async function realTreeArchive(bench: Bench): Promise<string> {
  const archive = join(await bench.directory(), 'tree.tar');
  const npm = await sh('dirname "$(dirname "$(realpath "$(command -v npm)")")"');
  await sh('tar -cf "$1" -C "$2" --transform "s,^[.],npm,S" .', archive, npm);
  if (bench.size.headers) await sh('tar -rf "$1" -C /usr include', archive);
  const entries = Number(await sh('tar -tf "$1" | wc -l', archive));
  const megabytes = await sh('du -m "$1" | cut -f1', archive);
  const what = bench.size.headers ? 'npm and /usr/include' : 'npm';
  bench.results.notes.add(`The real tree is ${what}: ${count(entries)} entries, ${megabytes} MiB.`);
  return archive;
}

/** The path of file `n` in a generated tree. */
export function generatedPath(dir: string, n: number): string {
  const leaf = Math.floor(n / FILES_PER_DIRECTORY);
  return join(dir, `package-${Math.floor(leaf / FILES_PER_DIRECTORY)}`, `module-${leaf}`, `file-${n}.js`);
}

/** A tree of `files` small files, no two alike, for sizes that no real tree at hand has. */
export function generatedTree(files: number): Fill {
  return async (dir) => {
    for (let n = 0; n < files; n++) {
      const path = generatedPath(dir, n);
      if (n % FILES_PER_DIRECTORY === 0) mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, `export const value = ${n};\n`.repeat(1 + (n % 64)));
    }
    await sh('sync -f "$1"', dir);
  };
}

/** A file of random bytes, so that no contender gains by compressing it. */
export async function randomFile(bench: Bench, mebibytes: number): Promise<string> {
  const path = join(await bench.directory(), 'random');
  await sh('head -c "$2"M /dev/urandom >"$1"', path, mebibytes);
  return path;
}

const C_MAKEFILE = `CFLAGS = -O2 -MMD
program: $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
\t$(CC) -o $@ $^
`;

function cFunction(name: string, seed: number): string {
  return `int ${name}(char *text, int size) {
  int sum = 0;
  for (int i = 0; i < size; i++) sum += snprintf(text + i, size - i, "%d", i * ${seed}) + strlen(text);
  return sum;
}
`;
}

/** Writes a C program of `sources` files that share a header, with its Makefile. */
export function writeCProject(dir: string, sources: number): void {
  mkdirSync(dir);
  writeFileSync(join(dir, 'Makefile'), C_MAKEFILE);
  writeFileSync(join(dir, 'common.h'), '#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n');
  writeFileSync(join(dir, 'main.c'), 'int main(void) { return 0; }\n');
  for (let file = 1; file < sources; file++) {
    const functions = Array.from({ length: 10 }, (_, n) => cFunction(`f${file}_${n}`, file + n));
    writeFileSync(join(dir, `unit${file}.c`), `#include "common.h"\n${functions.join('')}`);
  }
}
