import { describe } from 'vitest';
import { ordinaryUser, type Sandbox, scratch } from '../support/index.js';

/** Runs the tests as root, where that is who runs them, and as an ordinary user. Each has a sandbox with nothing mounted. */
export function asEachUser(define: (open: () => Promise<Sandbox>) => void): void {
  describe('as the user of the tests', () => define(() => Promise.resolve(scratch())));
  describe('as an ordinary user', () => define(ordinaryUser));
}

/** Shell code that defines `wheel NAME`, which makes `$T/NAME-1-py3-none-any.whl`. Its script prints where its module is. */
export const WHEEL = `wheel() { /usr/bin/python3 - "$1" <<'END'
import os, sys, zipfile
name = sys.argv[1]
info = f"{name}-1.dist-info"
with zipfile.ZipFile(f"{os.environ['T']}/{name}-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr(f"{name}.py", "def main(): print(__file__)\\n")
    wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n")
    wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\\n{name} = {name}:main\\n")
    wheel.writestr(f"{info}/RECORD", "")
END
}
export PIP_NO_INDEX=1 PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1; unset PYTHONDONTWRITEBYTECODE`;

export const VIRTUALENV = '/usr/bin/virtualenv -q --no-setuptools --no-wheel --no-periodic-update';

/** The lines that a script prints, with the sandbox's two directories as `$W` and `$T`. */
export async function linesOf(box: Sandbox, script: string, cwd = box.dir): Promise<string[]> {
  const text = await box.sh(script, { cwd });
  return text.replaceAll(box.dir, '$W').replaceAll(box.tmp, '$T').trimEnd().split('\n');
}

/** Shell code that defines `fails COMMAND…`, which prints the first line of its complaint, or says that it worked. */
export const FAILS = `fails() { local said; if said=$("$@" 2>&1); then echo "worked: $*"; else echo "\${said%%$'\\n'*}"; fi; }`;
